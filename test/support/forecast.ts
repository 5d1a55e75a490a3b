// Holds a Workflow that a controller has run against the derivation of its file. It reads the status by itself, and
// shares no code with the product's reader of runs.
import { gunzipSync } from 'node:zlib';
import { decompress } from 'fzstd';
import { expect } from 'vitest';
import type { Settings } from '../../core';
import { fitSeries, waitBefore } from '../../core/budget';
import { FILE, findingsIn, loud, projectOf } from './project';

/** Times are cut to seconds, and so is what is left of a timeout when the pod is made. */
export const EARLY = 2;
/** The controller looks at a workflow every 10 s, may need two looks, and a pod takes some seconds to start. */
export const LATE = 30;
/** The kubelet ends a pod at its own deadline without the controller. */
const KUBELET_LATE = 5;

const OUT_OF_TIME = /exceeded (its|workflow) deadline|specified deadline|^timeout$|max duration|^Get .*deadline/i;

const secondsAt = (time?: string): number => (time ? Date.parse(time) / 1000 : NaN);
const seconds = (amount): number => (typeof amount === 'bigint' ? Number(amount) / 1e9 : Infinity);
const nanos = (length: number): bigint => BigInt(Math.round(Math.min(length, 1e9))) * 1_000_000_000n;

function nodesOf({ status: { nodes = {}, compressedNodes } }) {
  const packed = compressedNodes && Buffer.from(compressedNodes, 'base64');
  return packed ? JSON.parse(Buffer.from((packed[0] === 0x1f ? gunzipSync : decompress)(packed)).toString()) : nodes;
}

/** Returns how many attempts, cuts and series of retries it compared. */
export function expectAsForecast(input: string, [workflow, ...others], settings?: Settings) {
  const project = projectOf({ 'run.yaml': input }, settings);
  const { root } = project.analysesOf(FILE).at(-1)!.budgets[0];
  const findings = findingsIn(project);
  const byId = nodesOf(workflow);
  const nodes = Object.values<any>(byId); // eslint-disable-line @typescript-eslint/no-explicit-any
  const attemptsOf = (retry) =>
    nodes.filter(({ name }) => name.replace(/\(\d+\)$/, '') === retry.name && name !== retry.name);
  const podOf = ({ id }) =>
    others.find(({ metadata }) => metadata.annotations?.['workflows.argoproj.io/node-id'] === id);
  const deadline = secondsAt(workflow.status.startedAt) + seconds(root.parts[0].work.limit?.amount);
  const compared = { attempts: 0, cuts: 0, series: 0 };
  let ranOutOfTime = false;

  function derivedOf(node) {
    if (!node.boundaryID)
      return node.name.includes('.hooks.')
        ? undefined
        : root.parts[Number(node.name.includes('.onExit'))].node.parts[0].node;
    const name = node.displayName.replace(/\(.*\)/, '');
    return derivedOf(byId[node.boundaryID])?.parts.find((part) => part.name === name)?.node;
  }

  function checkAttempt(node, derived, windowEnd = Infinity): void {
    const { limit } = derived.work;
    const [start, end, pod] = [secondsAt(node.startedAt), secondsAt(node.finishedAt), podOf(node)];
    const onNode = secondsAt(pod?.status.startTime);
    // A timeout runs from the attempt's start, but stands still while the pod waits for a node.
    const from = limit?.fromPod ? onNode : pod ? start + onNode - secondsAt(pod.metadata.creationTimestamp) : start;
    const own = node.type !== 'Pod' || onNode ? from + seconds(limit?.amount) : start + seconds(limit?.whilePending);
    // A handler with retries loses its exemption while it is Pending.
    const isExempt =
      node.name.includes('.onExit') && !(derived.work.retry && OUT_OF_TIME.test(node.message) && own > end + LATE);
    // Nothing wakes the controller for a pod that no node takes.
    const isUnnoticed = node.type === 'Pod' && !onNode && /shutdown/.test(node.message);
    const first = Math.max(start, Math.min(own, windowEnd, isExempt || isUnnoticed ? Infinity : deadline));
    const isCut =
      OUT_OF_TIME.test(node.message) || (/exit code 143/.test(node.message) && !/^# act:|Replace/m.test(input));

    compared.attempts++;
    const late = /specified deadline/.test(node.message) ? KUBELET_LATE : (node.type === 'HTTP' ? 2 : 1) * LATE;
    expect(end, `the end of ${node.name}`).toBeLessThanOrEqual(first + late);
    if (node.phase === 'Succeeded')
      expect(end - start, node.name).toBeGreaterThanOrEqual(seconds(derived.floor) - EARLY);
    // No pod is made for a timeout of 2s, or after a deadline of 0.
    if (!isCut || seconds(limit?.amount) <= 2 || workflow.spec.activeDeadlineSeconds === 0) return;
    compared.cuts++;
    expect(end, `the cut of ${node.name}`).toBeGreaterThanOrEqual(first - EARLY);
    // Nothing in a file foretells a wait for a node, an image, a lock or an answer.
    ranOutOfTime ||= derived.floor > 0n && (node.type === 'Suspend' || pod !== undefined);
  }

  function checkSeries(node, { work, floor }): void {
    const attempts = attemptsOf(node).sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
    const { count = 0, backoff, window, afterTimeout, conditional } = work.retry ?? {};
    // One that never got its lock has no attempt.
    if (!attempts.length || count === 'unknown' || backoff === 'unknown') return;
    const start = secondsAt(attempts[0].startedAt);
    const windowEnd = start + seconds(window?.amount);
    attempts.forEach((attempt, index) => {
      if (attempt.type === 'Pod') checkAttempt(attempt, derivedOf(attempt), index ? windowEnd : Infinity);
      if (!index) return;
      const late =
        secondsAt(attempt.startedAt) - secondsAt(attempts[index - 1].finishedAt) - seconds(waitBefore(backoff, index));
      expect(late, `the wait before ${attempt.name}`).toBeGreaterThanOrEqual(-EARLY);
      expect(late, `the wait before ${attempt.name}`).toBeLessThanOrEqual(LATE);
    });

    const length = Math.min(seconds(floor), seconds(work.limit?.amount));
    const room = Math.min(windowEnd, deadline) - start;
    const fitting = (each: number): number =>
      1 +
      fitSeries({ retries: count === 'unlimited' ? 1e6 : count, attempt: nanos(each), backoff }, nanos(room)).started;
    const last = attempts.at(-1);
    const isInterrupted = /^# act:/m.test(input);
    if (!isInterrupted) expect(attempts.length, `the attempts of ${node.name}`).toBeLessThanOrEqual(fitting(length));
    if (last.phase === 'Succeeded' || conditional || isInterrupted) return;
    compared.series++;
    ranOutOfTime ||= OUT_OF_TIME.test(node.message);
    if (afterTimeout)
      expect(attempts.length, `the attempts of ${node.name}`).toBeGreaterThanOrEqual(fitting(length + LATE));
    else if (OUT_OF_TIME.test(last.message)) expect(attempts).toHaveLength(1);
  }

  const retried = new Set(nodes.filter(({ type }) => type === 'Retry').flatMap(attemptsOf));
  for (const node of nodes.filter((node) => !retried.has(node) && /^(Retry|Pod|Suspend|HTTP)$/.test(node.type))) {
    const derived = derivedOf(node);
    // Hooks other than `exit`, recursion and values that Argo cannot use are not derived.
    if (!derived || derived.work.rest === 'unknown' || derived.work.limit?.amount === 'unknown') continue;
    if (node.type === 'Retry') checkSeries(node, derived);
    else {
      expect(derived.work.retry, `the retries of ${node.name}`).toBeUndefined();
      checkAttempt(node, derived);
    }
  }

  if (workflow.status.phase === 'Succeeded')
    expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
  if (ranOutOfTime) expect(loud(findings), 'the findings for a run that ran out of time').not.toEqual([]);
  return { ...compared, ranOutOfTime, findings };
}
