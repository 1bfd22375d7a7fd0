// What render/page_data.cpp writes. Every string is plain text, and an empty one means "not known".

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

interface Day {
  date: string;
  runs: number;
  flakyRuns: number;
  flakes: number;
}

interface Signature {
  error: string;
  count: number;
  message: string;
  trace: string;
}

interface Test {
  id: string;
  name: string;
  group: string;
  status: string;
  rate: number;
  low: number;
  high: number;
  percent: string;
  rateText: string;
  cost: string;
  variants: string[];
  where: string;
  owners: string[];
  place: string;
  quarantine: string;
  cause: string;
  diagnosis: {
    evidence: { text: string; place: string }[];
    shown: boolean;
    command: string;
    advice: string;
    diff: string;
  };
  /** `runs` are positions in `FlakyReport.runs`. */
  reasons: { text: string; runs: number[] }[];
  signatures: Signature[];
  signatureCount: number;
  reports: Link[];
  /** A letter for each run (see outcomes.js), with "3P" for "PPP". */
  outcomes: string;
}

interface Triage {
  headline: string;
  doubts: string[];
  failureCount: number;
  failures: { test: string; variant: string; blame: string; why: string; message: string }[];
}

interface FlakyReport {
  version: string;
  runCount: number;
  testCount: number;
  windowDays: number;
  notices: string[];
  warnings: string[];
  warningCount: number;
  links: Link[];
  current: Triage | null;
  trend: Day[];
  groups: { error: string; tests: number; failures: number }[];
  /** The newest runs, oldest first. */
  runs: Run[];
  /** Costliest first. */
  tests: Test[];
}
