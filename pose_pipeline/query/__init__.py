"""SQL over a study: its views, and connections that have them."""
