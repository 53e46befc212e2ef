from modewalk.app.cli import main

raise SystemExit(main())
