"""Starts the controller. Garbage collection is off during imports: it would take a third of the start."""

import gc


def main() -> None:
    gc.disable()
    from reberth_controller import main as program

    gc.freeze()
    gc.enable()
    program.main()


if __name__ == "__main__":
    main()
