"""The command line: arguments in, one API call, text out."""
