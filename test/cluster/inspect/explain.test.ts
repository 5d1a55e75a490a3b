import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { explainText } from '../../../cluster/inspect/explain';
import { ID, OTHER_ID, SLICE, UID, verdicts, waitLog } from './support';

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
