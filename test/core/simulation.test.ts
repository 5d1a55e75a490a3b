// The derivation against a plain second-by-second simulation, which shares no code with it.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { call, FILE, findingsIn, pod, projectOf, run, settingsOf, task, workflow } from '../support/project';

const options = { seed: 4071, numRuns: 400 };
const maybe = (min: number, max: number) => fc.option(fc.integer({ min, max }), { nil: undefined, freq: 2 });
const rarely = fc.constantFrom(false, false, false, true);
const spell = (seconds?: number) => seconds && `${seconds}s`;
const DEFAULT = 60;

/** A process yields once for each second that it takes, and returns whether it succeeded. */
type Process = Generator<void, boolean>;
type Dice = () => number;

function* pass(seconds: number): Process {
  for (let left = seconds; left > 0; left--) yield;
  return true;
}

function* within(limit: number | undefined, process: Process): Process {
  for (let elapsed = 0; ; elapsed++) {
    const { done, value } = process.next();
    if (done) return value;
    if (elapsed >= (limit ?? Infinity)) return false;
    yield;
  }
}

/** Runs each job once those that it needs are done, at most `slots` at a time. A failure starts nothing new. */
function* graph(jobs: { needs: number[]; start: () => Process }[], slots = Infinity): Process {
  const [running, done] = [new Map<number, Process>(), new Set<number>()];
  let succeeded = true;
  for (;;) {
    const ticked = new Set<number>();
    for (let progress = true; progress;) {
      progress = false;
      jobs.forEach(({ needs, start }, index) => {
        if (
          succeeded &&
          !done.has(index) &&
          !running.has(index) &&
          running.size < slots &&
          needs.every((need) => done.has(need))
        )
          running.set(index, start());
        if (!running.has(index) || ticked.has(index)) return;
        const step = running.get(index)!.next();
        if (!step.done) return void ticked.add(index);
        running.delete(index);
        done.add(index);
        succeeded &&= step.value;
        progress = true;
      });
    }
    if (!running.size) return succeeded;
    yield;
  }
}

/** A container that may fail at any moment, may hang, and otherwise takes its sleep or a little more. */
function* container(sleep: number, dice: Dice): Process {
  const luck = dice() % 10;
  if (luck === 0) return !(yield* pass(dice() % (sleep + 1)));
  return yield* pass(luck === 1 ? 300 : luck < 5 ? sleep + (dice() % 8) : sleep);
}

function* optional({ guarded, mayFail }, dice: Dice, process: () => Process): Process {
  return guarded && dice() % 2 === 0 ? true : (yield* process()) || mayFail;
}

function holdAgainst(document: object, simulate: (dice: Dice) => Process, seed: number): { succeeded: number } {
  const project = projectOf(
    { 'run.yaml': document },
    settingsOf({ defaultTimeout: `${DEFAULT}s`, tektonVersion: '1.1' }),
  );
  const { floor, ceiling } = project.analysesOf(FILE)[0].budgets[0].root;
  const errors = findingsIn(project).filter(({ severity }) => severity === 'error');
  let state = seed;
  const dice = () => (state = (state * 48_271) % 2_147_483_647) >> 8;
  let succeeded = 0;
  for (let trial = 0; trial < 25; trial++) {
    const process = simulate(dice);
    let [elapsed, step] = [0n, process.next()];
    for (; !step.done; step = process.next()) elapsed += 1_000_000_000n;
    if (typeof ceiling === 'bigint') expect(elapsed).toBeLessThanOrEqual(ceiling);
    if (!step.value) continue;
    succeeded++;
    expect(elapsed).toBeGreaterThanOrEqual(floor);
    expect(errors.map(({ message }) => message)).toEqual([]);
  }
  return { succeeded };
}

const seeds = fc.integer({ min: 1, max: 2_000_000_000 });
const earlier = (picks: number[], index: number) => (index ? [...new Set(picks.map((pick) => pick % index))] : []);

it('no Tekton run beats its floor, passes its ceiling, or succeeds against an error', () => {
  const tasks = (maxLength: number, minLength: number) =>
    fc.array(
      fc.record({
        sleep: fc.nat(20),
        timeout: maybe(1, 40),
        retries: fc.nat(2),
        guarded: rarely,
        mayFail: rarely,
        picks: fc.array(fc.nat(9), { maxLength: 2 }),
      }),
      { minLength, maxLength },
    );
  let successes = 0;
  fc.assert(
    fc.property(
      tasks(6, 1),
      tasks(2, 0),
      maybe(10, 100),
      maybe(5, 30),
      fc.integer({ min: 1, max: 120 }),
      seeds,
      (main, cleanup, tasksBudget, finallyBudget, spare, seed) => {
        const whole = (tasksBudget ?? 0) + (finallyBudget ?? 0) + spare;
        const write = (prefix: string) => (spec, index: number) =>
          task(prefix + index, `sleep ${spec.sleep}`, {
            timeout: spell(spec.timeout),
            ...(spec.mayFail ? { onError: 'continue' } : { retries: spec.retries }),
            when: spec.guarded ? [{ input: 'a', operator: 'in', values: ['b'] }] : undefined,
            runAfter: prefix === 't' ? earlier(spec.picks, index).map((need) => `t${need}`) : undefined,
          });
        const document = run(
          { pipeline: spell(whole), tasks: spell(tasksBudget), finally: spell(finallyBudget) },
          main.map(write('t')),
          cleanup.map(write('f')),
        );

        function* simulate(dice: Dice): Process {
          function* attempts({ sleep, timeout = DEFAULT, retries, mayFail }): Process {
            for (let left = mayFail ? 0 : retries; left >= 0; left--)
              if (yield* within(timeout, container(sleep, dice))) return true;
            return false;
          }
          const jobs = (specs, ordered: boolean) =>
            specs.map((spec, index) => ({
              needs: ordered ? earlier(spec.picks, index) : [],
              start: () => optional(spec, dice, () => attempts(spec)),
            }));
          const first = yield* within(tasksBudget ?? (finallyBudget && whole - finallyBudget), graph(jobs(main, true)));
          return (
            (yield* within(finallyBudget ?? (tasksBudget && whole - tasksBudget), graph(jobs(cleanup, false)))) && first
          );
        }
        successes += holdAgainst(document, (dice) => within(whole, simulate(dice)), seed).succeeded;
      },
    ),
    options,
  );
  expect(successes).toBeGreaterThan(1000);
});

it('no Argo workflow beats its floor, passes its ceiling, or succeeds against an error', () => {
  const strategy = fc.option(
    fc.record({
      limit: fc.nat(3),
      duration: fc.nat(4),
      factor: maybe(1, 3),
      cap: maybe(1, 9),
      maxDuration: maybe(5, 60),
    }),
    { nil: undefined, freq: 2 },
  );
  const calls = fc.array(
    fc.record({ callee: fc.nat(9), items: maybe(1, 4), guarded: rarely, picks: fc.array(fc.nat(9), { maxLength: 2 }) }),
    { minLength: 1, maxLength: 3 },
  );
  const leaves = fc.array(fc.record({ sleep: fc.nat(12), timeout: fc.integer({ min: 3, max: 30 }), strategy }), {
    minLength: 1,
    maxLength: 3,
  });
  const groups = fc.array(fc.record({ calls, isDag: fc.boolean(), parallelism: maybe(1, 3), strategy }), {
    minLength: 1,
    maxLength: 2,
  });
  let successes = 0;
  fc.assert(
    fc.property(leaves, groups, maybe(5, 120), seeds, (leafSpecs, groupSpecs, deadline, seed) => {
      // Each template calls only those before it, and the last is the entrypoint.
      const all = [...leafSpecs, ...groupSpecs] as any[]; // eslint-disable-line @typescript-eslint/no-explicit-any
      const needsOf = (spec, index: number) =>
        spec.isDag ? earlier(spec.calls[index].picks, index) : index ? [index - 1] : [];
      const templates = all.map((spec, index) => {
        const { limit, duration, factor, cap, maxDuration } = spec.strategy ?? {};
        const retryStrategy = spec.strategy && {
          limit,
          backoff: { duration: `${duration}s`, factor, cap: spell(cap), maxDuration: spell(maxDuration) },
        };
        if (!spec.calls)
          return pod(`t${index}`, `sleep ${spec.sleep}`, { timeout: spell(spec.timeout), retryStrategy });
        const written = spec.calls.map(({ callee, items, guarded }, nth: number) =>
          call(`c${nth}`, `t${callee % index}`, {
            withSequence: items && { count: String(items) },
            when: guarded ? 'a == b' : undefined,
            dependencies: spec.isDag ? needsOf(spec, nth).map((need) => `c${need}`) : undefined,
          }),
        );
        return {
          name: `t${index}`,
          retryStrategy,
          parallelism: spec.parallelism,
          ...(spec.isDag ? { dag: { tasks: written } } : { steps: written.map((step) => [step]) }),
        };
      });

      function* template(index: number, dice: Dice): Process {
        const spec = all[index];
        const { limit = 0, duration = 0, factor = 1, cap = Infinity, maxDuration = Infinity } = spec.strategy ?? {};
        let elapsed = 0;
        for (let retry = 0; ; retry++) {
          const attempt = spec.calls
            ? body(index, dice)
            : within(Math.min(spec.timeout, retry ? maxDuration - elapsed : Infinity), container(spec.sleep, dice));
          let step = attempt.next();
          for (; !step.done; step = attempt.next(), elapsed++) yield;
          const wait = Math.min(duration * factor ** retry, cap);
          if (step.value || retry >= limit || elapsed + wait > maxDuration) return step.value;
          yield* pass(wait);
          elapsed += wait;
        }
      }
      function body(index: number, dice: Dice): Process {
        const spec = all[index];
        const copies = spec.calls.flatMap((made, nth: number) =>
          Array.from({ length: made.items ?? 1 }, () => ({ ...made, nth })),
        );
        const jobs = copies.map((made) => ({
          needs: copies.flatMap((other, at: number) => (needsOf(spec, made.nth).includes(other.nth) ? at : [])),
          start: () =>
            optional({ guarded: made.guarded, mayFail: false }, dice, () => template(made.callee % index, dice)),
        }));
        return graph(jobs, spec.parallelism);
      }
      const document = workflow({ entrypoint: `t${all.length - 1}`, activeDeadlineSeconds: deadline }, ...templates);
      successes += holdAgainst(document, (dice) => within(deadline, template(all.length - 1, dice)), seed).succeeded;
    }),
    options,
  );
  expect(successes).toBeGreaterThan(1000);
});
