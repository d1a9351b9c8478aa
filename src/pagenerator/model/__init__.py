"""The tokenizer, the network and its variants, the objective, and the model folder."""
