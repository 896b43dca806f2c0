"""`python -m iagenify` is the `iagenify` command."""

from iagenify.cli import main

main(prog_name="iagenify")
