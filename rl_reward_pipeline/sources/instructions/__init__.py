"""Markdown instructions, as their author meant them and as the executor ran them."""
