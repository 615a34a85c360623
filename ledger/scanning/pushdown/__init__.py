"""The route that adds up a table inside its database. It has no rule of its own."""
