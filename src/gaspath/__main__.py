"""``python -m gaspath`` runs the command."""

from gaspath.cli.main import main

main()
