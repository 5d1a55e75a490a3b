// Statements around whole objects change none of their findings.
import { expect, it } from 'vitest';
import { lint, task, tekton, toYaml, verdicts, workflow } from '../support/project';

const pipeline = toYaml(tekton('Pipeline', { tasks: [task('a', 'make', { timeout: '2h' })], finally: [task('z')] }));
const run = toYaml(tekton('PipelineRun', { pipelineRef: { name: 'sample' } }));
const other = toYaml({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { k: 'v' } });
const main = { name: 'main', script: { image: 'busybox', command: ['sh'], source: 'sleep 600\n' } };
const slow = toYaml(workflow({ activeDeadlineSeconds: 60 }, main));

it.each([
  '{{ if .Values.x }}\n<1>---\n<2>{{ end }}\n',
  '{{- if .Values.x -}}\n---\n<1>---\n<2>{{- end -}}',
  '{{- if .Values.x }}\n<1>{{- end }}\n---\n{{- with .Values.y }}\n<2>{{- end }}\n',
  '{{- if .Values.x }}{{- if .Values.y }}\n<1>---\n<2>{{- end }}{{- end }}\n',
  '{{- range $i, $v := .Values.x }}\n<1>---\n<2>---\n{{- end }}\n',
  '{{- if .Values.x }}\n<1>---\n<2>{{- else }}\n# nothing\n{{- end }}\n',
  '{{- if .Values.x }}\n<1>---\n<2>{{- else }}\n{{- fail "no" }}\n{{- end }}\n',
  '{{- if .Values.x }}\n<other>{{- else }}\n<1>---\n<2>{{- end }}\n',
  '{{- if .Values.x }}\n<1>---\n<2>{{- else if .Values.y }}\n<other>{{- else }}\n<other>{{- end }}\n',
  '{{/* a\nb */}}\n{{- if .Values.x }} # why\n<1>---\n<2>{{- end }} # if\n',
  '# {{ if .Values.x }}\n<1>---\n<2># {{ end }}\n',
  '{{ if\n  .Values.x }}\n<1>---\n<2>{{ end }}\n',
  '{{ if .Values.x -}} <1>{{ end }}---\n<2>',
  '{{- define "x" -}}\n<1>---\n<2>{{- end -}}\n',
  '{{- define "l" -}}\n{{ if .a }}\napp: x\n{{ end }}\n{{- end -}}\n{{- if .Values.x }}\n<1>---\n<2>{{- end }}\n',
  '{{- define "l" }}text{{ end }}\n<1>---\n<2>{{- define "m" }}\n- name: q\n{{- end }}\n',
  '{% if x %}\n<1>---\n<2>{% else %}\n<other>{% endif %}\n',
])('%j', (shape) => {
  const brief = (text: string) => lint(text).map((found) => `${verdicts([found])[0]} ${found.text}`);
  for (const [first, second] of [
    [pipeline, run],
    [run, pipeline],
    [other, slow],
  ]) {
    const expected = brief(`${first}---\n${second}`);
    const text = shape.replace('<1>', first).replace('<2>', second).replaceAll('<other>', other);
    expect(expected).not.toEqual([]);
    expect([brief(text), brief(text.replaceAll('\n', '\r\n'))]).toEqual([expected, expected]);
  }
});

it.each([
  '{{- if .Values.x }}\n  timeouts: {pipeline: 3h}\n{{- end }}\n',
  '{{- if .Values.x }} # longer\n  timeouts: {pipeline: 3h}\n{{- end }}\n',
  '{{- if .Values.x }}\n{{- include "timeouts" . }}\n{{- end }}\n',
])('leaves unknown what %j may add', (addition) => expect(lint(`${pipeline}---\n${run}${addition}`)).toEqual([]));

it.each([
  String.raw`{{ printf "\"{{workflow.name}}\" == 'a'" | quote }}`,
  '{{ .Values.when | default "{{workflow.name}}" | replace "{{a}}" `{{b}}` }}',
])('takes %s for one value', (tag) => {
  const steps = [[{ name: 'a', template: 'main', when: 'TAG' }]];
  expect(lint(toYaml(workflow({ entrypoint: 'all' }, { name: 'all', steps }, main)).replace('TAG', tag))).toEqual([]);
});

it.each([
  ['', ['error cannot-finish']],
  ['  {{- toYaml .Values.params | nindent 8 }}', []],
  ['  {{- range $k, $v := .Values.params }}\n  - name: {{ $k }}\n    value: {{ $v }}\n  {{- end }}', []],
])('takes a default only where the chart cannot pass another value: %j', (more, expected) => {
  const withMore = (object: object) =>
    toYaml(object).replace(/^( *)- MORE$/m, (_, indent: string) => more.replaceAll(/^ {2}/gm, indent));
  const given = [{ name: 'other', value: 'a' }, 'MORE'];
  const declared = [
    { name: 'other', default: 'b' },
    { name: 'nap', default: '900' },
  ];
  const taskSpec = { params: declared, steps: [{ name: 'nap', image: 'a', script: 'sleep $(params.nap)' }] };
  const nap = { name: 'nap', timeout: '1m', taskSpec };
  const container = { image: 'a', command: ['sleep', '{{inputs.parameters.nap}}'] };
  for (const object of [
    tekton('TaskRun', { timeout: '1m', params: given, taskSpec }),
    tekton('PipelineRun', { pipelineSpec: { tasks: [{ ...nap, params: given }] } }),
    tekton('PipelineRun', { params: given, pipelineSpec: { tasks: [nap] } }),
    workflow(
      {},
      { name: 'main', steps: [[{ name: 'a', template: 'nap', arguments: { parameters: given } }]] },
      { name: 'nap', activeDeadlineSeconds: 60, inputs: { parameters: declared }, container },
    ),
  ])
    expect(verdicts(lint(withMore(object))), withMore(object)).toEqual(expected);
});
