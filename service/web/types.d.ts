// The service's answers, as far as the page reads them. Coordinates are pixels of the image.

type Point = [number, number];
type Box = [number, number, number, number];
type Download = () => Promise<Response>;
type Verdict = "accepted" | "rejected";
/** The parameters of the page's own URL. */
type View = Record<string, string | undefined>;
type Values = Record<string, string | number | boolean | (string | number)[] | null | undefined>;

/** `start` and `end` count code points. */
interface Match {
  start: number;
  end: number;
  near: boolean;
  polygon: Point[];
}

interface Line {
  polygon: Point[];
  outline?: Point[] | null;
  text?: string | null;
  unread?: boolean | null;
  matches?: Match[];
}

/** An image, a spotted word, or a page of an upload. */
interface Hit {
  id: number;
  uri: string;
  page: number;
  pages?: number;
  score?: number;
  textuality?: number;
  width?: number;
  height?: number;
  time?: number;
  taken?: string;
  near?: boolean;
  term?: string;
  copies?: number[];
  lines?: Line[];
  box?: Box;
  line?: Box;
  text?: string;
  source?: "spotted" | "read";
  verdict?: Verdict | null;
  /** The service's name for what was spotted, which a verdict gives back. */
  query?: string;
  upload?: Upload;
  /** Why there is no picture: its file is on its way, or failed. */
  note?: string;
}

type Sized = Hit & { width: number; height: number };

interface Upload {
  file: File;
  /** The service's name for it. */
  id?: string;
  failed?: boolean;
  hits: Hit[];
}

interface Answer {
  hits: Hit[];
  total?: number;
  pending?: number;
  terms?: Record<string, number>;
  likely?: number;
}

/** Where a list of hits comes from. */
interface Source {
  kind: "images" | "matches" | "spots";
  /** Whether the first answer has every hit. */
  whole?: boolean;
  fetch(offset: number, limit: number, signal: AbortSignal): Promise<Answer>;
  describe(answer: Answer): string;
  /** By label. */
  downloads: Record<string, Download>;
}

interface Detection {
  textuality: number;
  lines: Line[];
  words?: { top: Point; bottom: Point }[];
}

interface PageOutline {
  page: number;
  id?: number;
  width?: number;
  height?: number;
  time?: number;
  error?: string;
}

interface Status {
  images: number;
  failed: number;
  skipped: number;
  pending: number;
  identity: string;
  generation: number;
  newer_models: string[];
  outdated: number;
  max_upload: number;
  sources: string[];
  stages: string[];
  histogram: number[];
  indexing: boolean;
  job: {
    step: string;
    done: number;
    total: number | null;
    warnings: string[];
    error: string | null;
    retry_in: number | null;
  } | null;
}
