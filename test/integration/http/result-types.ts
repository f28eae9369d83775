// Asks the TypeScript compiler what the operations' handlers return.
import ts from 'typescript';
import { PROJECT_ROOT } from '../../support/index.js';

/** Each field at any depth, as in `reason.evidence.pod`. An array stands for its elements. */
function fieldsOf(checker: ts.TypeChecker, type: ts.Type, prefix = ''): string[] {
  if (type.isUnion()) return type.types.flatMap((member) => fieldsOf(checker, member, prefix));
  if (checker.isArrayType(type)) return fieldsOf(checker, type.getNumberIndexType()!, prefix);
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return [];
  return type
    .getProperties()
    .flatMap((field) => [
      prefix + field.name,
      ...fieldsOf(checker, checker.getTypeOfSymbol(field), `${prefix}${field.name}.`),
    ]);
}

/** By operation. The compiler itself lets a handler return more than its `output` describes. */
export function fieldsOfHandlerResults(): Record<string, string[]> {
  const index = `${PROJECT_ROOT}src/api/operations/index.ts`;
  const program = ts.createProgram([index], { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es2023.d.ts'] });
  const checker = program.getTypeChecker();
  const [exported] = checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(index)!)!)
    .filter(({ name }) => name === 'OPERATIONS');

  const entries = checker
    .getTypeOfSymbol(exported!)
    .getProperties()
    .map(({ name, valueDeclaration }) => {
      // `name: defineOperation({ …, handle })`
      const [declaration] = (valueDeclaration as any).initializer.arguments;
      const handle = checker.getTypeOfSymbol(checker.getTypeAtLocation(declaration).getProperty('handle')!);
      return [name, fieldsOf(checker, checker.getAwaitedType(handle.getCallSignatures()[0]!.getReturnType())!)];
    });
  return Object.fromEntries(entries);
}
