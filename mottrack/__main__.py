from mottrack.cli.main import main

raise SystemExit(main())
