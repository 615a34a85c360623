"""Figures that are worked out from recorded answers. This code sees no data or exact sum, so it costs no epsilon."""
