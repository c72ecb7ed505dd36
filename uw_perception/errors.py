"""Errors whose message is meant for the user, as opposed to faults in the program."""


class InputError(ValueError):
    """An image, file or setting that cannot be used. The message names the cause."""
