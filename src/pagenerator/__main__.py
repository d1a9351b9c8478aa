from pagenerator.cli.main import main

main()
