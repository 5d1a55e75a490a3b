/** Required fields, choices and sizes that hold wherever a key stands. Most are rules of the full CRDs. */
import { builtIns, code, finding, lookUp, type FindingDetails, type Fix, type Reader } from '../../../model';
import {
  asMapping,
  asScalar,
  get,
  headOf,
  isTrue,
  itemsAt,
  lacks,
  lacksKey,
  mappingsAt,
  textAt,
  written,
} from '../../../yaml';
import type { Mapping, Node, Span } from '../../../yaml';
import { checkLabels } from '../../check-metadata';
import { STORES } from '../merge';
import { ARGO_TAG } from '../settings';
import { atMostOne, checkSpelling, checkUnique, literal, refuse, REFUSED, since, type Spelling } from './nodes';

/** A place is a key, or a key under another. The items of a list have the place of the list. */
const byPlace = <T>(rows: [places: string, rule: T][]): Map<string, T> =>
  new Map(rows.flatMap(([places, rule]) => places.split(' ').map((place) => [place, rule] as const)));

/** Besides those of the table of fields. One with `!` may not be empty either. */
const REQUIRED = byPlace([
  ['initContainers manifestFrom.artifact', 'name!'],
  ['sidecars resourceClaims claims artifactPaths', 'name'],
  ['grpc', 'port'],
  ['httpHeaders sysctls', 'name value'],
  ['krbConfigConfigMap endpointParams semaphores.database gcs oss', 'key'],
  ['resourceFieldRef', 'resource'],
  ['resizePolicy', 'resourceName restartPolicy'],
  ['lifecycle.sleep postStart.sleep preStop.sleep', 'seconds'],
  ['seccompProfile appArmorProfile', 'type'],
  ['hostAliases', 'ip'],
  ['matchExpressions matchFields', 'key operator'],
  ['nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution', 'nodeSelectorTerms'],
  ['nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution', 'preference weight'],
  ['requiredDuringSchedulingIgnoredDuringExecution podAffinityTerm', 'topologyKey'],
  ['preferredDuringSchedulingIgnoredDuringExecution', 'podAffinityTerm weight'],
  ['serviceAccountToken clusterTrustBundle', 'path'],
  ['nfs', 'server path'],
  ['csi flexVolume', 'driver'],
  ['azureFile', 'secretName shareName'],
  ['azureDisk', 'diskName diskURI'],
  ['awsElasticBlockStore cinder portworxVolume', 'volumeID'],
  ['gcePersistentDisk', 'pdName'],
  ['volumeClaimTemplate', 'spec'],
  ['dataSource dataSourceRef', 'kind name'],
  ['git', 'repo!'],
  ['hdfs', 'path!'],
  ['http artifactory', 'url'],
  ['headers', 'name'],
  ['azure', 'blob container endpoint'],
  ['raw', 'data'],
  ['resource', 'action!'],
  ['manifestFrom', 'artifact'],
  ['templates.data', 'source transformation'],
  ['transformation stopStrategy', 'expression'],
  ['memoize', 'key cache maxAge'],
  ['cache', 'configMap'],
  ['containerSet.retryStrategy', 'retries'],
  ['metrics', 'prometheus'],
  ['prometheus', 'name! help!'],
  ['prometheus.labels', 'key! value'],
  ['counter', 'value!'],
  ['gauge', 'value! realtime'],
  ['histogram', 'value! buckets'],
  ['executorPlugins', 'metadata spec'],
  ['executorPlugins.metadata', 'name!'],
  ['executorPlugins.spec', 'sidecar'],
  ['sidecar', 'container'],
  ['sidecar.container', 'name ports! securityContext resources'],
]);

/** `argo submit` writes these out, so only `kubectl` is refused. */
const FILLED_IN = ['maxAge', 'realtime'];

const CHOICES = byPlace([
  ['resource.action', 'get create apply delete replace patch'],
  ['resource.mergeStrategy', 'strategic merge json'],
  ['podGC.strategy', 'OnPodCompletion OnPodSuccess OnWorkflowCompletion OnWorkflowSuccess'],
  ['artifactGC.strategy', 'OnWorkflowCompletion OnWorkflowDeletion Never'],
  ['s3.addressingStyle', 'path virtual-hosted'],
  ['gauge.operation', 'Set Add Sub'],
  ['spec.concurrencyPolicy', 'Allow Forbid Replace'],
]);

/** Argo itself checks these choices, so they hold without the full CRDs too. */
const VALIDATED = ['resource.action', 'podGC.strategy', 'spec.concurrencyPolicy'];

const SIZES = byPlace<[least: number, most: number]>([
  ['templates dag.tasks', [0, 200]],
  ['inputs.parameters', [0, 500]],
  ['metrics.prometheus', [0, 100]],
  ['templates.steps parameters.enum', [1, Infinity]],
]);

/** The field that no two items of a list may share. */
const KEYS = byPlace([
  ['env resources.claims', 'name'],
  ['script.volumeMounts containers.volumeMounts initContainers.volumeMounts sidecars.volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
]);

const METRIC: Spelling = { pattern: /^[a-z_]\w*$/i, advice: 'Use letters, digits and `_`, and start with no digit.' };

/** The user chooses the keys under these. */
const FREE =
  /^(withItems|annotations|labels|matchLabels|nodeSelector|volumeAttributes|options|value|default|limits|requests)$/;

const ONLY_KUBECTL = 'so the CRD refuses the file from `kubectl`, though not from `argo`';

const CRD = since(4, 0);

interface Place {
  parent: string;
  name: string;
  at: Span;
  /** The CRDs do not look into an inline template. */
  isInline: boolean;
  /** It is in a kind that is usually applied with `kubectl` or GitOps, not submitted with `argo`. */
  isApplied: boolean;
}

const ruleAt = <T>(rules: Map<string, T>, { parent, name }: Place): T | undefined =>
  rules.get(`${parent}.${name}`) ?? rules.get(name);

export function checkShapes(reader: Reader, node: Node, place: Place): void {
  if (node.kind === 'scalar') checkChoice(reader, node, place);
  else if (node.kind === 'sequence') {
    const [least, most] = (!node.open && !place.isInline && ruleAt(SIZES, place)) || [0, Infinity];
    if (node.items.length < least) refuse(reader, place.at, `${code(place.name)} is empty`, '', CRD);
    if (node.items.length > most) refuse(reader, place.at, `${code(place.name)} has more than ${most} items`, '', CRD);
    for (const item of node.items)
      checkShapes(
        reader,
        item,
        item.kind === 'mapping' ? { ...place, at: headOf(item) } : { ...place, parent: place.name },
      );
    const key = place.isInline ? undefined : ruleAt(KEYS, place);
    const keys = key
      ? node.items.flatMap((item) => (item.conditional ? [] : (literal(reader, get(item, key)) ?? [])))
      : [];
    checkUnique(reader, keys, (text) => `${code(place.name)} has ${text} twice`, CRD);
  } else if (node.kind === 'mapping') {
    checkMapping(reader, node, place);
    for (const { name, key, value } of node.entries.values()) {
      const isFree = (FREE.test(name) && value.kind !== 'sequence') || name === 'withItems' || name === 'plugin';
      // The keys of these two are names.
      const own = place.name === 'hooks' || place.name === 'labelsFrom' ? '*' : name;
      const inner = { ...place, parent: place.name, name: own, at: key, isInline: place.isInline || name === 'inline' };
      if (!isFree) checkShapes(reader, value, inner);
    }
  }
}

function checkChoice(reader: Reader, node: Node, place: Place): void {
  const path = `${place.parent}.${place.name}`;
  const choices = CHOICES.get(path);
  if (!choices) return;
  const [given, text] = [literal(reader, node), textAt(node) ?? ''];
  const isValidated = VALIDATED.includes(path);
  if (given && (isValidated || !place.isInline)) {
    const ifAbsent = (): string => `${code(given.name)} is not a choice for ${code(place.name)}, ${REFUSED}.`;
    const details: FindingDetails = isValidated ? {} : CRD;
    lookUp(reader, builtIns('choice', choices.split(' ')), given, ifAbsent, { ...details, rule: 'invalid-value' });
  } else if (ARGO_TAG.test(text) && !place.isInline)
    refuse(reader, node.span, `The CRD takes no variable for ${code(place.name)}`, '', CRD);
}

function checkMapping(reader: Reader, node: Mapping, place: Place): void {
  const { parent, name, at, isInline } = place;
  const required =
    ruleAt(REQUIRED, place) ?? (name.endsWith('Secret') ? 'key' : parent === 'labelsFrom' ? 'expression' : '');
  for (const field of required ? required.split(' ') : []) {
    const [bare, isVital] = [field.replace('!', ''), field.endsWith('!')];
    if (isVital ? !lacks(node, bare) : isInline || !lacksKey(node, bare)) continue;
    const wrong = `${name === '*' ? 'This label' : code(name)} has no ${code(bare)} here`;
    if (!FILLED_IN.includes(bare)) refuse(reader, at, wrong, '', isVital ? {} : CRD);
    else {
      const message = `${wrong}, ${ONLY_KUBECTL}.`;
      reader.report(finding('invalid-value', at, message, { ...CRD, severity: 'warning' }));
    }
  }

  if (!isInline && /^(artifacts|archiveLocation|artifactPaths|artifact)$/.test(name)) {
    atMostOne(reader, node, STORES, CRD);
    const mode = asScalar(get(node, 'mode'));
    if (mode?.number !== undefined && (mode.number < 0 || mode.number > 0o777))
      refuse(reader, mode.span, `${code(mode.text)} is not a mode from 0 to 511`, 'In octal it starts with `0`.', CRD);
  } else if (name === 'prometheus') checkSpelling(reader, literal(reader, get(node, 'name')), 'metric name', METRIC);
  else if (parent === 'prometheus' && name === 'labels')
    checkSpelling(reader, literal(reader, get(node, 'key')), 'metric label', METRIC);
  else if (name === 'gauge') {
    const value = asScalar(get(node, 'value'));
    if (value?.text.includes('resourcesDuration.') && isTrue(asScalar(get(node, 'realtime'))))
      refuse(reader, value.span, '`resourcesDuration` is not known in real time');
  } else if (name === 'podResources') checkPodResources(reader, node);
  else if (name === 'parameters' && place.isApplied && !isInline) checkParameterTypes(reader, node);
  else if (name === 'podGC') checkSelector(reader, get(node, 'labelSelector'));
}

/** `argo` turns a number or a boolean into a string before it sends it. */
function checkParameterTypes(reader: Reader, parameter: Mapping): void {
  for (const node of [get(parameter, 'value'), get(parameter, 'default'), ...itemsAt(parameter, 'enum')]) {
    if (node?.kind !== 'scalar' || (node.type !== 'number' && node.type !== 'boolean')) continue;
    const { span, text, type } = node;
    const message = `${code(text)} is read as a ${type}, ${ONLY_KUBECTL}. Put it in quotes.`;
    const fix: Fix = { title: 'Put in quotes', edits: [{ op: 'replace', span, text: `"${text}"` }] };
    reader.report(finding('invalid-value', span, message, { ...CRD, severity: 'warning', fixes: () => [fix] }));
  }
}

function checkPodResources(reader: Reader, resources: Mapping): void {
  const keys = ['limits', 'requests'].flatMap((side) => [...(asMapping(get(resources, side))?.entries.values() ?? [])]);
  const stray =
    written(resources, 'claims') ?? keys.find(({ name }) => !/^(cpu$|memory$|hugepages-)|\p{Cc}/u.test(name));
  if (stray) refuse(reader, stray.key, `A pod as a whole cannot have ${code(stray.name)}`, 'Set it on a container.');
}

const OPERATORS = builtIns('operator', ['In', 'NotIn', 'Exists', 'DoesNotExist']);

function checkSelector(reader: Reader, selector: Node | undefined): void {
  checkLabels(reader, get(selector, 'matchLabels'));
  for (const term of mappingsAt(selector, 'matchExpressions')) {
    const operator = literal(reader, get(term, 'operator'));
    if (!operator) continue;
    const ifAbsent = (): string => `A selector has no operator ${code(operator.name)}, ${REFUSED}.`;
    lookUp(reader, OPERATORS, operator, ifAbsent, { rule: 'invalid-value' });
    if (/^(Not)?In$/.test(operator.name) && lacks(term, 'values'))
      refuse(reader, operator.span, `${code(operator.name)} has no \`values\``);
    if (/^(Exists|DoesNotExist)$/.test(operator.name) && written(term, 'values'))
      refuse(reader, operator.span, `${code(operator.name)} takes no \`values\``);
  }
}
