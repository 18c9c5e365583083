from passive_lsp.cli import main

raise SystemExit(main())
