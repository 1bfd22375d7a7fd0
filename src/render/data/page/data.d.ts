// What render/html.cpp writes. Every string is plain text, and an empty one means "not known".

interface Link {
  title: string;
  /** An http(s) address. */
  url: string;
}

interface Run {
  label: string;
  /** ISO 8601, in UTC. */
  time: string;
  variant: string;
  branch: string;
  url: string;
}

interface Repository {
  name: string;
  runCount: number;
  testCount: number;
  /** The newest runs, oldest first. */
  runs: Run[];
  /** Of all runs, and so are `flakyRuns`. */
  days: [date: string, variant: string, runs: number][];
  flakyRuns: [
    date: string,
    variant: string,
    /** Empty outside the period of costs. */
    countsAs: "" | "cost" | "saved",
    /** 0 for none. */
    pullRequest: number,
    /** In thousandths of a minute: what each failure cost, or what the run saved. */
    time: number,
  ][];
}

interface Signature {
  count: number;
  /** It is that of the test's last failure. */
  last: boolean;
  message: string;
  trace: string;
}

/** In the period of costs. `percent` is empty where the test did not flake then. */
interface Rate {
  value: number;
  low: number;
  high: number;
  percent: string;
  text: string;
}

interface Test {
  /** A position in `FlakyReport.repositories`. */
  repository: number;
  id: string;
  name: string;
  group: string;
  status: string;
  unmerged: boolean;
  rate: Rate | null;
  /** Empty where it flakes in one variant. */
  variantRates: { variant: string; rate: Rate }[];
  /** Twice a position in its repository's `flakyRuns`, plus one where it failed in the end. */
  flakes: number[];
  variants: string[];
  where: string;
  owners: string[];
  place: string;
  quarantine: string;
  cause: string;
  diagnosis: {
    heading: string;
    evidence: { text: string; code: string; place: string }[];
    advice: string;
    diff: string;
  } | null;
  command: string;
  /** The command is known to make it fail. */
  reproduced: boolean;
  /** `runs` are positions in its repository's `runs`. */
  reasons: { text: string; runs: number[] }[];
  signatures: Signature[];
  signatureCount: number;
  /** Positions in `FlakyReport.sharedErrors`. */
  sharedErrors: number[];
  reports: Link[];
  /** A letter for each run (see outcomes.js), with "3P" for "PPP". */
  outcomes: string;
}

/** A test that is in quarantine, or was fixed in the period. It need not be among the tests. */
interface TestRecord {
  kind: "quarantined" | "fixed";
  repository: number;
  id: string;
  owners: string[];
  /** In quarantine, or until the fix. */
  days: number | null;
}

interface Stretch {
  runs: number;
  /** Dates, both included. They are null where there are no runs. */
  from: string;
  to: string;
}

/** What model/trend.cpp found for all tests or one owner's, in all repositories or in one. */
interface Direction {
  /** Empty for the tests with no owner. */
  owner: string | null;
  /** Positions in `FlakyReport.repositories`: the one, and those whose runs count. */
  repository: number | null;
  counted: number[];
  way: "unknown" | "steady" | "rising" | "falling";
  turn: string | null;
  before: Stretch;
  after: Stretch;
  text: string;
}

interface Failure {
  test: string;
  suffix: string;
  blame: string;
  label: string;
  why: string;
  message: string;
  trace: string;
  command: string;
}

interface Triage {
  headline: string;
  advice: string;
  doubts: string[];
  failureCount: number;
  failures: Failure[];
}

interface FlakyReport {
  version: string;
  windowDays: number;
  /** That of costs, as in "in the last 14 days". */
  period: string;
  notices: string[];
  warnings: string[];
  warningCount: number;
  links: Link[];
  current: Triage | null;
  sharedErrors: string[];
  repositories: Repository[];
  records: TestRecord[];
  trends: Direction[];
  /** Costliest first. */
  tests: Test[];
}
