import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { explainText } from '../../../cluster/inspect/explain';
import { recording, type Engine } from '../../support/recordings';
import { ID, OTHER_ID, SLICE, UID, verdicts, waitLog } from './support';
import { momentsOf } from './recordings';

const MISREAD = 'executor-misreads-cgroup';
const COLON = `${SLICE}:cri-containerd:${ID}`;
const cases = readFileSync('test/fixtures/inspect/cgroup-cases.jsonl', 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line) as Record<string, string>);

describe('cgroup text', () => {
  it.each(cases)(
    'reads $id, in any order of lines and when pasted',
    ({ text, containerId, runtime, podUid, qos, version }) => {
      const lines = text!.trim().split('\n');
      const pasted = `$ cat /proc/self/cgroup\r\n${lines.map((line) => `  > ${line} `).join('\r\n')}`;
      for (const form of [text!, lines.toReversed().join('\n'), pasted]) {
        const explanation = explainText(form);
        expect(explanation).toMatchObject({ containerId, runtime, podUid, qos, version, executor: null });
        expect(explanation.findings.filter(({ severity }) => severity !== 'info')).toEqual([]);
      }
    },
  );

  it.each([
    [`0::/kubepods/pod${UID}/${ID} (deleted)`, { containerId: ID, qos: 'Guaranteed', driver: 'cgroupfs' }],
    [`0::/kubepods-pod${UID.replaceAll('-', '_')}.slice:crio:${ID}`, { runtime: 'cri-o', qos: 'Guaranteed' }],
    [`0::/kubepods/burstable/pod${UID}/crio-conmon-${ID}`, { containerId: null, runtime: 'cri-o' }],
    ['0::/libpod_parent/conmon', { containerId: null, runtime: 'podman', monitor: true }],
    [`0::/docker/${OTHER_ID}/kubepods/pod${UID}`, { containerId: null, runtime: null, podUid: UID }],
    [`0::/system.slice/docker-${ID}.scope/init.scope`, { containerId: ID, runtime: 'docker', driver: 'systemd' }],
    [`0::/kubepods/pod${UID}/${ID}0`, { containerId: null }],
    [`/kubepods.slice/${SLICE}/crio-${ID}.scope`, { containerId: ID, podUid: UID, version: null }],
  ])('reads %s', (text, expected) => expect(explainText(text)).toMatchObject(expected));

  const file = `12:rdma:/\n4:memory:/kubepods.slice/${SLICE}/crio-${ID}.scope\n`;
  const line = file.split('\n')[1]!;
  it.each([
    ['JSON', JSON.stringify({ log: file })],
    ['JSON in JSON, with escaped slashes', JSON.stringify(JSON.stringify(file).replaceAll('/', '\\/'))],
    ['colours', `\x1b[32m${line}\x1b[0m`],
    ['one line', file.replaceAll('\n', ' ')],
    ["grep's output", `/proc/19/cgroup:${line}`],
    ['a numbered listing', `2:${line}`],
    ['a field of a log', `[pod/build/main] cgroup=${line}, pid=4`],
    ['a sentence', `It has ${line}.`],
  ])('reads a file in %s', (_, text) =>
    expect(explainText(text)).toMatchObject({ containerId: ID, runtime: 'cri-o', podUid: UID, version: 'v1' }),
  );

  it.each([
    `/docker/${OTHER_ID}/kubepods/burstable/pod3f0c`,
    `/system.slice/docker-${OTHER_ID}.scope/kubelet.slice/kubelet-kubepods.slice/kubelet-kub`,
    `/docker/${OTHER_ID}/docker/a1a1a1…`,
  ])('does not give the outer container for %s, which is cut short', (path) =>
    expect(explainText(`4:memory:${path}`)).toMatchObject({ containerId: null, runtime: null }),
  );

  it("tells a pod's own cgroup from an id that is cut short", () => {
    const notes = (path: string): string => explainText(`0::${path}`).notes.join();
    expect(notes(`/kubepods.slice/${SLICE}`)).toContain("pod's own");
    expect(notes(`/kubepods/pod${UID}/a1a1`)).toContain('cut short');
    expect(notes(`/${SLICE}:cri-containerd:a1a1`)).toContain('cut short');
  });

  it('calls 0::/ normal, and does not take other text for a cgroup', () => {
    expect(explainText('0::/\n')).toMatchObject({ findings: [], notes: [expect.stringContaining('normal')] });
    for (const text of [
      '',
      'at 12:30:/tmp was full',
      'root:x:0:0::/root:/bin/sh',
      `sha256 ${ID}`,
      `image@sha256:${ID}`,
      `/var/lib/docker/overlay2/${ID}/merged`,
    ]) {
      expect(explainText(text)).toMatchObject({ recognised: false, version: null, containerId: null });
    }
  });

  it('survives random input, and reports only what the text holds', () => {
    const pieces = [
      '0::',
      '4:memory:',
      '/',
      '..',
      ':',
      '-',
      '\n',
      ' ',
      'pod',
      UID,
      SLICE,
      ID,
      'crio',
      '.scope',
      'docker',
    ];
    const words = [
      'containerID ',
      ' mapped to pid 4',
      'Creating PNS executor',
      'Executor (version: v2.4.3',
      'constructor',
    ];
    const text = fc.array(fc.oneof(fc.constantFrom(...pieces, ...words), fc.string({ unit: 'binary' })), {
      size: 'medium',
    });
    const holds = (parts: string[]): void => {
      const { containerId, podUid, qos, runtime } = explainText(parts.join(''));
      expect([null, ID]).toContain(containerId);
      expect([null, UID]).toContain(podUid);
      expect([null, 'BestEffort']).toContain(qos);
      expect([null, 'docker', 'cri-o']).toContain(runtime);
    };
    fc.assert(fc.property(text, holds), { seed: 8, numRuns: 2000 });
  });

  it('gets through long text that nearly matches, and refuses more than it can hold', () => {
    for (const unit of [
      ' 1:a',
      '0::/a-',
      'version=',
      '\\',
      '\x1b[1;',
      '0::/\n',
      'containerID a',
      'Starting Workflow Executor ',
      '-',
      ' ',
      'TaskRun a',
      ': 1 ',
      'Main container completed\n',
    ]) {
      expect(explainText(unit.repeat(2 ** 18 / unit.length)).findings).toEqual([]);
    }
    expect(() => explainText(' '.repeat(2 ** 24 + 1))).toThrow('longer than 16 MB');
  });
});

describe("an executor's log", () => {
  it.each([
    ['v2.11.3', COLON, '2.12.0', 'containerd'],
    [undefined, COLON, '2.12.0', 'containerd'],
    ['v2.4.3', `crio-${ID}.scope`, '2.5.0', 'cri-o'],
    [undefined, `crio-${ID}.scope`, '2.5.0', 'cri-o'],
    ['v2.5.0-rc5', `crio-${ID}`, '2.5.0', 'cri-o'],
    ['v2.4.3+1a2b3c4.dirty', `cri-containerd-${ID}.scope`, '2.12.0', 'containerd'],
    ['v2.12.0-rc2', `docker-${ID}`, '2.12.0', 'docker'],
    ['v0.0.0+1a2b3c4', 'crio-a1a1a1a1...', '2.5.0', null],
    ['v2.12.13', 'container', '3.0.0', null],
  ])('%s reading %s is fixed in %s', (version, readId, fixedIn, runtime) => {
    const explanation = explainText(waitLog(version, [readId]));
    expect(explanation).toMatchObject({ containerId: ID, runtime, executor: 'pns', version: null });
    expect(explanation.findings[0]).toMatchObject({ id: MISREAD, severity: 'error', readId, trueId: ID, fixedIn });
    for (const part of [readId, `the id is \`${ID}\``, 'stop does nothing', 'outputs', fixedIn]) {
      expect(explanation.findings[0]!.message).toContain(part);
    }
    expect(JSON.stringify(explanation)).not.toContain('hunter2');
  });

  it("takes the main container's line among its neighbours'", () => {
    const { findings, podUid } = explainText(waitLog('v2.11.3', [COLON.replace(ID, OTHER_ID), COLON]));
    expect([findings[0], podUid]).toMatchObject([{ readId: COLON }, UID]);
  });

  it.each([
    ['a fixed version', waitLog('v2.12.0', [ID], false), []],
    ['a stray name beside the right one', waitLog('v2.11.3', ['containerd.service', ID], false), []],
    ['a container that really exited quickly', waitLog('v2.11.3', []), ['executor-missed-container info']],
    ['the same, with a sidecar read well', waitLog('v2.4.3', [OTHER_ID]), ['executor-missed-container info']],
    [
      'a name that this version would have read',
      waitLog('v2.5.0', [`crio-${ID}.scope`]),
      ['executor-missed-container info'],
    ],
    [
      "a process caught in the runtime's cgroup",
      waitLog('v2.12.5', ['containerd.service']),
      ['executor-missed-container info'],
    ],
    ['an id shortened for a report', waitLog('v2.12.5', ['a1a1a1a1...']), ['executor-missed-container info']],
    [
      'a build with no version',
      `${waitLog('v0.0.0+1a2b3c4', [])}\n0::/crio-${ID}.scope`,
      ['executor-missed-container info'],
    ],
    ['a pns that reads no cgroups', waitLog('v3.1.0', ['container']), ['executor-missed-container info']],
    ['another executor', `Creating a docker executor\nExecutor (version: v2.4.3,\n0::/crio-${ID}.scope`, []],
  ])('does not blame %s', (_, log, expected) => expect(verdicts(explainText(log))).toEqual(expected));

  it("does not take the container's monitor for the container", () => {
    const { findings } = explainText(waitLog('v2.4.3', [`crio-conmon-${ID}.scope`, `crio-${ID}.scope`]));
    expect(findings).toMatchObject([{ id: MISREAD, fixedIn: '2.5.0' }]);
  });

  it('draws no conclusion from the error message alone', () => {
    const { findings, notes } = explainText(`${waitLog(undefined, [])}\n0::/${SLICE}/crio-${ID}.scope`);
    expect(findings).toMatchObject([{ severity: 'info', message: expect.stringContaining('does not show why') }]);
    expect(notes.join()).toContain('releases before 2.5.0');
  });

  it('takes the executor from the first line of Argo 3', () => {
    const text = 'level=info msg="Starting Workflow Executor" executorType=emissary version=v3.2.4';
    expect(explainText(text)).toMatchObject({ executor: 'emissary', executorVersion: '3.2.4' });
  });

  it("goes by the main container's file when another is pasted for comparison", () => {
    const text = (other: string, main: string): string =>
      `4:memory:/kubepods/pod${UID}/${other}\n4:memory:/kubepods/pod${UID}/${main}\n${waitLog('v2.4.3', [])}`;
    expect(explainText(text(OTHER_ID, `crio-${ID}`)).findings).toMatchObject([
      { readId: `crio-${ID}`, fixedIn: '2.5.0' },
    ]);
    expect(verdicts(explainText(text(OTHER_ID, ID)))).toEqual(['executor-missed-container info']);
  });

  it('works out the misreading from a version and a cgroup file pasted together', () => {
    const text = (version: string): string =>
      `{"msg":"Starting Workflow Executor","version":"${version}"}\nCreating PNS executor\n5:rdma:/\n4:memory:/${COLON}`;
    expect(explainText(text('v2.11.8')).findings[0]).toMatchObject({ id: MISREAD, readId: COLON, fixedIn: '2.12.0' });
    expect(verdicts(explainText(text('v2.12.0-rc1')))).toEqual(['cgroup-driver-mismatch info']);
  });
});

describe('a message or a log about an ending', () => {
  /** Every message in the recorded run's objects. */
  const messagesOf = (engine: Engine, name: string): string[] =>
    [...JSON.stringify(recording(engine, name).final()).matchAll(/"message":("(?:[^"\\]|\\.)*")/g)].map(([, text]) =>
      JSON.parse(text!),
    );

  it.each<[Engine, string, string, string, string]>([
    ['argo', 'oom-killed', 'OOMKilled', 'oom-killed', '`main` was killed for memory'],
    ['tekton', 'oom-killed', 'OOMKilled', 'oom-killed', '`step-run` was killed for memory'],
    ['tekton', 'per-attempt-timeout', 'failed to finish', 'task-timeout', 'for each attempt'],
    ['tekton', 'pending-counts', 'Previous status', 'task-timeout', 'still Pending'],
    ['tekton', 'step-timeout', 'timeout limit', 'step-timeout', 'its own `timeout`'],
    ['tekton', 'retries-overrun', 'due to tasks', 'run-timeout', '`timeouts.tasks` ('],
    ['tekton', 'pipeline-only', 'failed to finish', 'run-timeout', '`timeouts.pipeline` ('],
    ['tekton', 'pipeline-only', 'belongs to', 'run-timeout', "PipelineRun's `timeouts`"],
    ['argo', 'workflow-deadline', 'Step exceeded', 'run-timeout', "workflow's `activeDeadlineSeconds`"],
    ['argo', 'retries-over-deadline', 'retry exceeded', 'run-timeout', 'retries unused'],
    ['argo', 'template-deadline', 'Pod was active', 'deadline-exceeded', "template's `timeout`"],
    ['argo', 'max-duration-cuts-retry', 'Max duration', 'task-timeout', 'maxDuration'],
    ['argo', 'backoff-max-duration', 'Backoff would', 'task-timeout', 'maxDuration'],
    ['argo', 'timeout-two-seconds', 'its deadline', 'never-started', 'before Argo could start'],
    ['argo', 'pending-timeout', 'timeout', 'never-started', '`pendingTimeout`'],
  ])('reads what %s said of %s, with "%s", alone and as kubectl prints it', (engine, name, words, id, meaning) => {
    const message = messagesOf(engine, name).find((text) => text.includes(words))!;
    const printed = [message, JSON.stringify({ message }), stringify({ status: { message } }, { lineWidth: 40 })];
    for (const text of [...printed, `Message:      ${message}\nPhase:  Failed`]) {
      expect(explainText(text), text).toMatchObject({
        recognised: true,
        findings: [{ id, severity: 'error', message: expect.stringContaining(meaning) }],
      });
    }
  });

  it.each<[string, string[]]>([
    ['OOMKilled (exit code 137)', ['oom-killed error']],
    ['build-pod   0/2   OOMKilled   0   40s', ['oom-killed error']],
    ['Reason:       OOMKilled\n  Exit Code:    0', ['oom-killed warning']],
    ['Memory cgroup out of memory: Killed process 812 (java) total-vm:9kB', ['oom-killed error']],
    ['compiling\nKilled\n', ['process-killed warning']],
    ['[build : compile] Killed\r\n', ['process-killed warning']],
    ['2026-03-01T12:00:00.123Z Killed', ['process-killed warning']],
    ['/tekton/scripts/script-0-x7k2p: line 4:    17 Killed                  npm ci', ['process-killed warning']],
    ['/bin/sh: line 1: 17 Killed npm ci', ['process-killed warning']],
    ['[1]+  Killed                  make', ['process-killed warning']],
    ['make: *** [Makefile:3: all] Killed', ['process-killed warning']],
    ['c++: fatal error: Killed signal terminated program cc1plus', ['process-killed warning']],
    ['level=info msg="sub-process exited" error="signal: killed"', ['process-killed warning']],
    ['main: Error (exit code 137)', ['process-killed warning']],
    ['{"OOMKilled": false, "ExitCode": 137}', ['process-killed warning']],
    ['Step exceeded its deadline\nmain: Error (exit code 137)', ['run-timeout error']],
    ['The node was low on resource: memory. exitCode: 137', ['evicted error']],
    ['Killed 3 mutants\n12 Killed, 2 survived\nKilling containers', []],
    ['main: Error (exit code 1): dial tcp: i/o timeout', []],
    ['timeout: 10m\nmessage: timeout waiting for the lock', []],
    ['exit code 1370', []],
    ['msg="Executor initialized" template="{\\"source\\":\\"echo\\nKilled\\nexit code 137\\"}"', []],
    ["expression: lastRetry.message matches 'OOMKilled'", []],
  ])('reads %j', (text, expected) => {
    const explanation = explainText(text);
    expect([verdicts(explanation), explanation.recognised]).toEqual([expected, expected.length > 0]);
  });

  it('names no container that the text does not, and tells a full node from a limit', () => {
    expect(explainText('message: OOMKilled (exit code 137)').findings[0]!.message).toMatch(/^A container/);
    expect(explainText('Out of memory: Killed process 9 (cc)').findings[0]!.message).toContain('the node itself');
  });

  it("tells an emissary's log that saw `main` end from one that did not", () => {
    const [waiting, stopped] = momentsOf('argo-oom').map(({ log }) => log!);
    const done = momentsOf('argo-done').at(-1)!.log!;
    expect(explainText(done)).toMatchObject({
      executor: 'emissary',
      findings: [],
      notes: [expect.stringContaining('saw')],
    });
    for (const text of [waiting!, `${done}\n${waiting}`])
      expect(explainText(text).findings).toMatchObject([
        { severity: 'info', message: expect.stringContaining('never sees') },
      ]);
    expect(explainText(stopped!).findings).toMatchObject([{ message: expect.stringContaining('told to stop') }]);
    expect(verdicts(explainText(`${waiting}\nmain: OOMKilled (exit code 137)`))).toEqual([
      'oom-killed error',
      'executor-missed-end warning',
    ]);
  });
});
