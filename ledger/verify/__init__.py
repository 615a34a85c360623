"""The check behind `audit verify` and the verify page. It sorts what someone holds, and gives each item a verdict."""
