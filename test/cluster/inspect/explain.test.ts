import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { explainText } from '../../../client/src/cluster/inspect/explain';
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

  it('calls 0::/ normal, and does not take other text for a cgroup', () => {
    expect(explainText('0::/\n')).toMatchObject({ findings: [], notes: [expect.stringContaining('normal')] });
    for (const text of ['', 'at 12:30:/tmp was full', 'root:x:0:0::/root:/bin/sh', `sha256 ${ID}`]) {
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

  it('gets through megabytes that nearly match, and refuses more than it can hold', () => {
    for (const unit of [' 1:a', '0::/a-', 'version=', 'containerID a', 'Starting Workflow Executor ', '-']) {
      expect(explainText(unit.repeat(2 ** 20 / unit.length)).findings).toEqual([]);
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
    ['a pns that reads no cgroups', waitLog('v3.1.0', ['container']), ['executor-missed-container info']],
    ['another executor', `Creating a docker executor\nExecutor (version: v2.4.3,\n0::/crio-${ID}.scope`, []],
  ])('does not blame %s', (_, log, expected) => expect(verdicts(explainText(log))).toEqual(expected));

  it('works out the misreading from a version and a cgroup file pasted together', () => {
    const text = (version: string): string =>
      `{"msg":"Starting Workflow Executor","version":"${version}"}\nCreating PNS executor\n5:rdma:/\n4:memory:/${COLON}`;
    expect(explainText(text('v2.11.8')).findings[0]).toMatchObject({ id: MISREAD, readId: COLON, fixedIn: '2.12.0' });
    expect(verdicts(explainText(text('v2.12.0-rc1')))).toEqual(['cgroup-driver-mismatch info']);
  });
});
