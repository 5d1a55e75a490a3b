// `node scripts/fields.mjs`: writes core/engines/fields.json, the names and types of the engines' fields. It reads them
// from the API server in HEADROOM_ENGINES_KUBECONFIG, which needs the full CRDs of the newest releases.
// core/engines/shapes.ts describes the format.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

const KINDS = {
  'tekton.dev/v1': ['Task', 'Pipeline', 'TaskRun', 'PipelineRun'],
  'tekton.dev/v1beta1': ['Task', 'Pipeline', 'TaskRun', 'PipelineRun', 'StepAction'],
  'tekton.dev/v1alpha1': ['StepAction'],
  'argoproj.io/v1alpha1': ['Workflow', 'WorkflowTemplate', 'ClusterWorkflowTemplate', 'CronWorkflow'],
};
/** The engines fill in their own required fields before the schema is applied. These go to the pod as they are. */
const FOR_THE_POD =
  /^(env|volume(Mount|Device)?s|\w+KeyRef|persistentVolumeClaim|hostPath|ports|httpGet|tcpSocket|fieldRef|items)$/;

const kubeconfig = process.env.HEADROOM_ENGINES_KUBECONFIG;
if (!kubeconfig) throw new Error('Set HEADROOM_ENGINES_KUBECONFIG.');
const served = Object.fromEntries(
  Object.keys(KINDS).map((api) => {
    const args = [`--kubeconfig=${kubeconfig}`, 'get', '--raw', `/openapi/v3/apis/${api}`];
    return [api, JSON.parse(execFileSync('kubectl', args, { maxBuffer: 1e8 })).components.schemas];
  }),
);
const schemaOf = (api, kind) => Object.entries(served[api]).find(([name]) => name.endsWith(`.${kind}`))[1];
const specOf = (api, kind) => schemaOf(api, kind).properties.spec;

const ANY = {};
const objectMeta = schemaOf('tekton.dev/v1', 'ObjectMeta');
const workflow = specOf('argoproj.io/v1alpha1', 'Workflow').properties;
const template = workflow.templates.items;
const claim = workflow.volumeClaimTemplates.items;

// A CRD leaves open what is recursive or large. Each such place gets the schema of what the engine decodes there.
const fills = (api) =>
  api.startsWith('argoproj')
    ? { inline: template, withItems: { type: 'array', items: ANY } }
    : {
        ...(KINDS[api].includes('Task') && {
          pipelineSpec: specOf(api, 'Pipeline'),
          'spec.taskSpec': specOf(api, 'Task'),
          taskSpec: {
            properties: {
              ...specOf(api, 'Task').properties,
              apiVersion: { type: 'string' },
              kind: { type: 'string' },
              metadata: template.properties.metadata,
              spec: ANY,
            },
          },
        }),
        affinity: workflow.affinity,
        securityContext: workflow.securityContext,
        volumes: workflow.volumes,
        volumeClaimTemplate: claim,
      };

/** Where the engine's own client takes more than the CRD does. */
function widened(api, schema, owner, key) {
  if (key === 'metadata' && /^(volumeClaimTemplates?|[A-Z]\w+)$/.test(owner)) return objectMeta;
  if (key === 'workflowMetadata' && schema.properties.name) return objectMeta;
  if (key === 'status' && /^[A-Z]/.test(owner)) return ANY;
  if (!api.startsWith('argoproj')) return undefined;
  if (/^(parameters\.(value|default|description)|valueFrom\.default)$/.test(`${owner}.${key}`)) return ANY;
  return /^(parameters\.enum|histogram\.buckets)$/.test(`${owner}.${key}`) ? { type: 'array', items: ANY } : undefined;
}

/** Shapes by their schema. Each field has its wrappers and either a scalar type or another shape. */
const shapes = new Map();

function typeOf(api, schema, owner, key) {
  if (schema['x-kubernetes-preserve-unknown-fields'] && !schema.properties)
    schema = fills(api)[`${owner}.${key}`] ?? fills(api)[key] ?? ANY;
  if (schema['x-kubernetes-int-or-string']) return [schema.pattern?.includes('KMGTPE') ? 'QUANTITY' : 'SCALAR'];
  if (schema.items) return ['[', ...typeOf(api, schema.items, owner, key)];
  if (schema.additionalProperties) return ['{', ...typeOf(api, schema.additionalProperties, owner, key)];
  if (!schema.properties && schema.type !== 'object')
    return [{ string: 'STRING', integer: 'INTEGER', boolean: 'BOOLEAN' }[schema.type] ?? 'ANY'];
  if (!shapes.has(schema)) {
    const shape = { key, fields: [] };
    shapes.set(schema, shape);
    for (const [name, inner] of Object.entries(schema.properties ?? {})) {
      const isRequired = FOR_THE_POD.test(key) && schema.required?.includes(name);
      shape.fields.push([
        isRequired ? `${name}!` : name,
        typeOf(api, widened(api, inner, key, name) ?? inner, key, name),
      ]);
    }
  }
  return [shapes.get(schema)];
}

const roots = Object.entries(KINDS).flatMap(([api, kinds]) =>
  kinds.map((kind) => [`${api} ${kind}`, typeOf(api, schemaOf(api, kind), '', kind)[0]]),
);

// Equal shapes become one. They refer to each other in circles, so they are split until no more differ.
let names = new Map([...shapes.values()].map((shape) => [shape, '']));
const spell = ({ fields }) =>
  fields
    .map(([name, type]) => `${name}:${type.map((part) => names.get(part) ?? part).join('')}`.replace(/:STRING$/, ''))
    .join(' ');
for (let count = 0; count < new Set(names.values()).size;) {
  count = new Set(names.values()).size;
  const [byText, uses] = [new Map(), {}];
  const nameOf = (shape) => {
    const [text, stem] = [spell(shape), shape.key];
    if (!byText.has(text)) byText.set(text, (uses[stem] = (uses[stem] ?? 0) + 1) > 1 ? `${stem}${uses[stem]}` : stem);
    return byText.get(text);
  };
  names = new Map([...names.keys()].map((shape) => [shape, nameOf(shape)]));
}

const table = {
  kinds: Object.fromEntries(roots.map(([kind, shape]) => [kind, names.get(shape)])),
  shapes: Object.fromEntries([...names].map(([shape, name]) => [name, spell(shape)]).sort()),
};
writeFileSync(new URL('../core/engines/fields.json', import.meta.url), `${JSON.stringify(table, null, 2)}\n`);
