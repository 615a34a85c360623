"""Writes entries and totals them: releases, records, imports, budgets and reports."""
