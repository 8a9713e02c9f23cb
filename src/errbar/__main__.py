"""`python -m errbar` is the `errbar` command."""

from errbar.cli.main import main

main()
