"""Starts the server. The garbage collector is off during imports, where it would take a third of the time."""

import gc


def main() -> None:
    gc.disable()
    from reberth_extender.main import command

    gc.freeze()
    gc.enable()
    command()


if __name__ == "__main__":
    main()
