"""The columns and the overview of each kind of result. Importing this registers them."""
