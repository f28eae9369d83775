// Temporal's client builds its whole protobuf schema at start, which is half of the CLI's start-up time.
// This esbuild plugin leaves in the CLI's bundle only the part that the CLI can reach.
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);

/** Every call that the CLI makes to Temporal. */
const CALLS = [
  'GetSystemInfo',
  'StartWorkflowExecution',
  'DescribeWorkflowExecution',
  'GetWorkflowExecutionHistory',
  'SignalWorkflowExecution',
  'TerminateWorkflowExecution',
];

/** Each capitalised word after a dot in the SDK's code, and so each type that it refers to by itself. */
function namesInSdk() {
  const code = ['@temporalio/client', '@temporalio/common'].flatMap((name) => {
    const folder = dirname(require.resolve(name));
    const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.js'));
    return files.map((file) => readFileSync(join(folder, file), 'utf8').replace(/\/\*\*[^]*?\*\//g, ''));
  });
  return new Set(code.join('\n').match(/(?<=\.)[A-Z]\w+/g));
}

const isPackage = (node) => ['Root', 'Namespace'].includes(node.constructor.className);
const outermost = (node) => (isPackage(node.parent) ? node : outermost(node.parent));
const declarations = (node) => (isPackage(node) ? node.nestedArray.flatMap(declarations) : [node]);

/** The types that a message, or one nested in it, has as fields, or that a service's calls take and return. */
function typesUsedBy({ fieldsArray = [], methodsArray = [], nestedArray = [] }) {
  const calls = methodsArray.filter(({ name }) => CALLS.includes(name));
  return [
    ...fieldsArray.flatMap(({ resolvedType }) => resolvedType ?? []),
    ...calls.flatMap((call) => [call.resolvedRequestType, call.resolvedResponseType]),
    ...nestedArray.flatMap(typesUsedBy),
  ];
}

function slim(root) {
  const names = namesInSdk();
  const all = declarations(root.resolveAll());
  const kept = new Set(all.filter(({ name, fullName }) => names.has(name) && !fullName.includes('.cloud.')));
  for (const node of kept) for (const type of typesUsedBy(node)) kept.add(outermost(type));

  function describe(node) {
    if (isPackage(node)) {
      const members = node.nestedArray.filter((member) => isPackage(member) || kept.has(member));
      return { nested: Object.fromEntries(members.map((member) => [member.name, describe(member)])) };
    }
    const { methods, ...json } = node.toJSON();
    const calls = Object.entries(methods ?? {}).filter(([name]) => CALLS.includes(name));
    return methods ? { ...json, methods: Object.fromEntries(calls) } : json;
  }
  return describe(root).nested;
}

export const slimSchema = {
  name: 'slim-schema',
  setup(build) {
    build.onLoad({ filter: /@temporalio[\\/]proto[\\/]protos[\\/]json-module\.js$/ }, ({ path }) => {
      const json = JSON.stringify(JSON.stringify(slim(require(path))));
      return { contents: `module.exports = new (require('protobufjs/light').Root)().addJSON(JSON.parse(${json}));` };
    });
  },
};
