# Nothing to build yet.
