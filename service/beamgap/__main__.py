from beamgap.cli import main

raise SystemExit(main())
