"""Generated weeks."""
