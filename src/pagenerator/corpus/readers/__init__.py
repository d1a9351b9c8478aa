"""The table of formats. A reader is a module with `recognise` and `read`."""

from pagenerator.corpus.readers import cornell, json_lines, table

EXPORT_FORMATS = {"cornell": cornell}
FILE_FORMATS = {"jsonl": json_lines, "table": table}
