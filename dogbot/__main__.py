from dogbot.cli import main

raise SystemExit(main())
