from mottrack.cli.main import console

raise SystemExit(console())
