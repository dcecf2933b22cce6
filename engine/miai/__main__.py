from miai.cli.main import main

raise SystemExit(main())
