"""The entry point of the dp-ledger command."""

import gc


def main() -> None:
    # Imports make many objects and no garbage; collecting less often saves a tenth of a short command's time.
    gc.set_threshold(200_000)
    from ledger import cli

    cli.main()


if __name__ == "__main__":
    main()
