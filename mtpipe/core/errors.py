"""The errors that users are meant to read."""


class MtpipeError(Exception):
    """A failure with a message that says all there is to say. The command line exits with status 1."""


class InputError(MtpipeError):
    """The user's input or settings are wrong: the message names the file, the line and the remedy. Exit status 2."""


class DiskFull(MtpipeError):
    """The message says which disk."""
