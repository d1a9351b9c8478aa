"""The paper's human evaluation: what is rated, by whom, and what their labels come to."""
