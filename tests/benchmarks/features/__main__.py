from tests.benchmarks.features import main

raise SystemExit(main())
