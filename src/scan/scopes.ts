import { isDeepStrictEqual } from 'node:util';
import {
  evaluate,
  evaluateNamed,
  lazyValues,
  MAX_ROOT_STEPS,
  NO_SCOPE,
  ofType,
  type Scope,
} from '../terraform/hcl/evaluate.ts';
import { FAILS, isEmptyCollection, type Value } from '../terraform/hcl/value.ts';
import { type Arguments, type ModuleValues, REPETITION } from '../terraform/module/types.ts';
import { once, remember } from '../util/collections.ts';
import type { Problem } from '../util/problem.ts';
import type { GraphNode } from './module-graph.ts';
import { readInput } from './module-instances.ts';
import type { ArgumentValues, EvaluatedArguments } from './root.ts';
import type { LoadedVariables, OtherValues, RootVariables } from './variables.ts';

/** Tells the blocks that have no instance however a root is planned. What is not known counts as having one. */
export class Instances {
  private readonly scopes: () => Promise<Scopes>;
  private readonly modules = new Map<GraphNode, Promise<boolean>>();

  constructor(certainScopes: () => Promise<Scopes>) {
    this.scopes = once(certainScopes);
  }

  /** For a block of the module at `node`, with these arguments. */
  async hasNone(node: GraphNode, written: Arguments): Promise<boolean> {
    return (await this.repeatsNever(node, written)) || remember(this.modules, node, () => this.isNeverCalled(node));
  }

  private async repeatsNever(node: GraphNode, written: Arguments): Promise<boolean> {
    const [count, forEach] = REPETITION.map((name) => written.get(name));
    const expression = count ?? forEach;
    if (!expression) return false;
    const value = evaluate(expression, expression.kind === 'literal' ? NO_SCOPE : await (await this.scopes()).of(node));
    return count ? value === 0 || value === '0' : isEmptyCollection(value);
  }

  /** Whether every chain of calls from the root has a call with no instance. */
  private async isNeverCalled(node: GraphNode): Promise<boolean> {
    const reached = new Set([node]);
    for (const { callers } of reached) {
      for (const { node: caller, call } of callers) {
        if (!reached.has(caller) && !(await this.repeatsNever(caller, call.arguments))) reached.add(caller);
      }
    }
    return [...reached].every(({ callers }) => callers.length > 0);
  }
}

const META_ARGUMENTS = ['provider', ...REPETITION];
const NO_ARGUMENTS: EvaluatedArguments = { settings: new Map(), inDoubt: null };

/** Gives the variables and locals of each module in one root their values, as far as the repository shows them. */
export class Scopes {
  private readonly variables: RootVariables;
  private readonly values = new Map<GraphNode, ModuleValues>();
  private readonly scopes = new Map<GraphNode, Scope>();
  private readonly others: readonly OtherValues[];
  private readonly budget = { steps: MAX_ROOT_STEPS };
  private loaded: LoadedVariables | undefined;
  private doubting: Scopes | undefined;

  /** A variable to which one of `others` may give another value is unknown. */
  constructor(variables: RootVariables, others: readonly OtherValues[] = []) {
    this.variables = variables;
    this.others = others;
  }

  /** Variable files that load by themselves, were needed, and could not be read. */
  get problems(): readonly Problem[] {
    return this.loaded?.problems ?? [];
  }

  async of(node: GraphNode): Promise<Scope> {
    const needed = new Set([node]);
    for (const each of needed) {
      if (this.values.has(each)) continue;
      this.values.set(each, await each.reader.valuesOf(each.module));
      for (const caller of each.callers) needed.add(caller.node);
    }
    this.loaded ??= await this.variables.loaded();
    return this.scopeOf(node);
  }

  /** Nothing more is read when every argument is a literal or plainly unknown, which is the usual case. */
  async evaluateArguments(node: GraphNode, written: Arguments): Promise<EvaluatedArguments> {
    if (written.size === 0) return NO_ARGUMENTS;
    const wanted = [...written].filter(([name]) => !META_ARGUMENTS.includes(name));
    const valuesIn = (scope: Scope): ArgumentValues =>
      new Map(wanted.map(([name, value]) => [name, evaluate(value, scope)]));
    if (wanted.every(([, value]) => value.kind === 'literal' || (value.kind === 'other' && !value.form)))
      return { settings: valuesIn(NO_SCOPE), inDoubt: null };
    const settings = valuesIn(await this.of(node));
    const others = await this.variables.others();
    if (others.length === 0) return { settings, inDoubt: null };
    this.doubting ??= new Scopes(this.variables, others);
    const inDoubt = valuesIn(await this.doubting.of(node));
    return { settings, inDoubt: isDeepStrictEqual(settings, inDoubt) ? null : inDoubt };
  }

  private scopeOf(node: GraphNode): Scope {
    return remember(this.scopes, node, () => {
      const { locals, defaults, types, notNullable } = this.values.get(node) as ModuleValues;
      const local = lazyValues((name) => evaluateNamed(locals, name, scope));
      const variable = lazyValues((name) => {
        const fallback = evaluateNamed(defaults, name, NO_SCOPE);
        const value = node.callers.length === 0 ? this.rootVariable(name, fallback) : this.input(node, name, fallback);
        return ofType(value === null && notNullable.has(name) ? fallback : value, types.get(name));
      });
      const scope: Scope = {
        lookUp: (family, name) => (family === 'var' ? variable(name) : family === 'local' ? local(name) : undefined),
        budget: this.budget,
      };
      return scope;
    });
  }

  private input(node: GraphNode, name: string, fallback: Value): Value {
    const given = node.callers.map((caller) => {
      const inputs = this.values.get(caller.node)?.inputs.get(caller.call.name);
      const input = inputs && readInput(inputs, name, (expression) => evaluate(expression, this.scopeOf(caller.node)));
      return input === FAILS ? fallback : input;
    });
    // Callers that disagree leave it unknown.
    return given.every((value) => isDeepStrictEqual(value, given[0])) ? given[0] : undefined;
  }

  private rootVariable(name: string, fallback: Value): Value {
    const value = this.loaded?.get(name, fallback);
    if (value === undefined) return undefined;
    const unreadable = this.others.flatMap((other) => other.unreadable);
    for (const problem of unreadable) this.variables.skipped.set(problem.file, problem);
    const disputed = this.others.some(({ values }) => values.has(name) && !isDeepStrictEqual(values.get(name), value));
    return disputed || unreadable.length > 0 ? undefined : value;
  }
}
