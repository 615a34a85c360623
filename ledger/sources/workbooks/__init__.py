"""Readers for xlsx, xls and ods workbooks."""
