import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, it } from 'vitest';

it('has no import cycle, even through types', () => {
  const files = ['core', 'cluster', 'server', 'cli', 'client'].flatMap((layer) =>
    readdirSync(layer, { recursive: true, encoding: 'utf8' }).flatMap((name) =>
      name.endsWith('.ts') ? join(layer, name) : [],
    ),
  );
  const importsOf = (file: string): string[] =>
    ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles.flatMap(({ fileName }) => {
      const path = join(dirname(file), fileName);
      return fileName.startsWith('.')
        ? [`${path}.ts`, join(path, 'index.ts')].filter((one) => files.includes(one))
        : [];
    });
  const [done, cycles] = [new Set<string>(), [] as string[]];
  function visit(file: string, trail: string[]): void {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
    else if (!done.has(file)) importsOf(file).forEach((next) => visit(next, [...trail, file]));
    done.add(file);
  }
  for (const file of files) visit(file, []);
  expect(importsOf(join('core', 'index.ts'))).toContain(join('core', 'project', 'index.ts'));
  expect(cycles).toEqual([]);
});
