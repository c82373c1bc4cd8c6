"""The survey as Markdown documents."""
