"""One module a log format. Each recognises its records and turns them into drafts."""
