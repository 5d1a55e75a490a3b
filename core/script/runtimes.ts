/** The runtimes whose heap can be sized: the programs that start one, and the options and variables that it reads. */
import type { Demand } from '../budget';

export interface Size {
  /** Undefined if it does not read as a size, as with `-Xmx$HEAP`. */
  amount?: number;
  /** The option that it is, and the same for another size in MiB. */
  text: string;
  respell: (mebibytes: number) => string;
  /** What stands before `text`, as a word of its own. */
  flag?: string;
  /** It gives way to any other. */
  isInitial?: boolean;
  /** It sizes a process that the program starts, and not the program itself. */
  isForked?: boolean;
}

export interface Program {
  name: RegExp;
  /** The variables that its launcher adds to the runtime's, the last of which wins. */
  variables?: string[];
  /** Which arguments can size a heap: those before its first operand, any, or any but only for what it starts. */
  takes?: 'leading' | 'any' | 'forked';
  /** An option of its own, whose next argument is the heap in MiB. */
  option?: string;
}

export interface Runtime {
  kind: Demand['kind'];
  /** The runtime itself comes first. */
  programs: Program[];
  /** The variables that every process reads, before and after its arguments. */
  before: string[];
  after?: string[];
  /** Those that one launcher or another reads. */
  launchers?: RegExp;
  images: RegExp;
  sizeOf(option: string, variable: string | undefined): Size | undefined;
}

export const MEBIBYTE = 2 ** 20;

/** The properties that hold the options of a JVM which a build starts. Others may be for the image that it builds. */
export const FORK = /^-[DP](argLine|org\.gradle\.jvmargs|kotlin\.daemon\.jvmargs)=/;
const JVM_OPTION = /^(?:-J|--(?:host_jvm_args|java-options)=)?(-Xmx|-XX:MaxHeapSize=|-Xms)(.*)$/;

const scaled = (digits: string | undefined, unit: string | undefined, units: string): number | undefined =>
  digits === undefined ? undefined : Number(digits) * 1024 ** (unit ? units.indexOf(unit) + 1 : 0);

const JVM: Runtime = {
  kind: 'heap',
  programs: [
    { name: /^java$/, takes: 'leading' },
    { name: /^mvn[wd]?$/, variables: ['MAVEN_OPTS'], takes: 'forked' },
    { name: /^gradlew?$/, variables: ['JAVA_OPTS', 'GRADLE_OPTS'], takes: 'forked' },
    { name: /^sbt$/, variables: ['JAVA_OPTS', 'SBT_OPTS'], takes: 'any', option: '-mem' },
    { name: /^ant$/, variables: ['ANT_OPTS'] },
    { name: /^sonar-scanner$/, variables: ['SONAR_SCANNER_OPTS', 'SONAR_SCANNER_JAVA_OPTS'] },
    { name: /^(scalac?|kotlinc?|groovy|clojure)$/, variables: ['JAVA_OPTS'], takes: 'any' },
    { name: /^(javac|native-image|bazel|bazelisk|gatk|picard)$/, takes: 'any' },
  ],
  before: ['JAVA_TOOL_OPTIONS', 'JDK_JAVA_OPTIONS'],
  after: ['_JAVA_OPTIONS'],
  launchers: /^(\w+_)?(JAVA|JVM|HEAP|MAVEN|GRADLE|SBT|ANT|CATALINA|SCANNER)_(OPTS|OPTIONS|ARGS)(_APPEND)?$/,
  images: /jdk|jre|java|maven|gradle|temurin|corretto|sbt|sonar-scanner/,
  sizeOf(option) {
    const held = FORK.test(option) ? option.replace(FORK, '').split(/\s+/) : [];
    const meant = held.findLast((one) => one.startsWith('-Xmx')) ?? option;
    const [, flag, size = ''] = JVM_OPTION.exec(meant) ?? [];
    if (!flag) return undefined;
    const [, digits, unit] = /^(\d+)([kmgt])?$/.exec(size.toLowerCase()) ?? [];
    return {
      amount: scaled(digits, unit, 'kmgt'),
      text: flag + size,
      respell: (mebibytes) => `${flag}${mebibytes}m`,
      isInitial: flag === '-Xms',
      isForked: FORK.test(option),
    };
  },
};

const NODE: Runtime = {
  kind: 'heap',
  programs: [
    { name: /^node(js)?$/, takes: 'leading' },
    { name: /^(npm|npx|yarn|pnpm|tsc|ng|nx|next|webpack|vite|jest|eslint|renovate)$/ },
  ],
  before: ['NODE_OPTIONS'],
  images: /node(?!-)|playwright|cypress|renovate/,
  sizeOf(option) {
    const [text, flag, size = ''] = /^(--max[-_](?:old[-_]space|heap)[-_]size=)(.*)$/.exec(option) ?? [];
    const amount = /^\d+$/.test(size) ? Number(size) * MEBIBYTE : undefined;
    return text ? { amount, text, respell: (mebibytes) => `${flag}${mebibytes}` } : undefined;
  },
};

const GO: Runtime = {
  kind: 'goal',
  programs: [{ name: /^(go|golangci-lint|ko|goreleaser)$/ }],
  before: ['GOMEMLIMIT'],
  images: /golang|go-toolset|goreleaser/,
  sizeOf(text, variable) {
    const [, digits, unit] = /^(\d+)(?:B|([KMGT])iB)?$/.exec(text) ?? [];
    return variable
      ? { amount: scaled(digits, unit, 'KMGT'), text, respell: (mebibytes) => `${mebibytes}MiB` }
      : undefined;
  },
};

const DOTNET: Runtime = {
  kind: 'heap',
  programs: [{ name: /^dotnet$/ }],
  before: ['COMPlus_GCHeapHardLimit', 'DOTNET_GCHeapHardLimit'],
  images: /dotnet/,
  sizeOf(text, variable) {
    // It is hexadecimal, with or without `0x`.
    const amount = /^(0x)?[\da-f]+$/i.test(text) ? parseInt(text, 16) : undefined;
    return variable ? { amount, text, respell: (mebibytes) => `0x${(mebibytes * MEBIBYTE).toString(16)}` } : undefined;
  },
};

export const RUNTIMES = [JVM, NODE, GO, DOTNET];

export const readsVariable = ({ before, after, launchers }: Runtime, name: string): boolean =>
  before.includes(name) || after?.includes(name) === true || launchers?.test(name) === true;

/** Text without one of these sizes no heap. */
export const SIZES_HEAP = /-Xm[xs]| -mem |^-mem$|HeapSize|--max[-_](?:old[-_]space|heap)|GOMEMLIMIT|GCHeapHardLimit/;

/** Whether a variable may size a heap, or be put into an option that does. */
export const bearsOnHeap = (name: string, value = ''): boolean =>
  /heap|mem|xm[xs]|java|jvm|opt|args|flags|size/i.test(name) || SIZES_HEAP.test(value);
