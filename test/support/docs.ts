import { readFileSync } from 'node:fs';

const HEADERS = {
  tekton: 'apiVersion: tekton.dev/v1\nkind: PipelineRun\nmetadata: {name: example}\nspec:\n',
  cron: 'apiVersion: argoproj.io/v1alpha1\nkind: CronWorkflow\nmetadata: {name: example}\nspec:\n',
  argo: 'apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {name: example}\nspec:\n  entrypoint: main\n',
};

/** Each example in docs/rules.md as a whole file, with the output that the page quotes for it. */
export function ruleExamples(): { rule: string; text: string; quoted: string[] }[] {
  const sections = readFileSync('docs/rules.md', 'utf8').split(/^### /m).slice(1);
  return sections.flatMap((section) =>
    [...section.matchAll(/```yaml\n([^]*?)```\n\n((?:> .*\n)+)/g)].map(([, spec, quote]) => ({
      rule: /[\w-]+/.exec(section)![0],
      text:
        HEADERS[spec.includes('workflowSpec:') ? 'cron' : spec.includes('templates:') ? 'argo' : 'tekton'] +
        spec.replace(/^(?=.)/gm, '  '),
      quoted: quote
        .trim()
        .split('\n')
        .map((line) => line.slice(2)),
    })),
  );
}
