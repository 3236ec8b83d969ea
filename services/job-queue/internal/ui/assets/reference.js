// The API reference, from the OpenAPI document.

import {get} from './api.js';
import {h} from './dom.js';
import {card, heading, quiet, table} from './parts.js';

const source = '/ui/openapi.json';

const typeName = reference => reference.split('/').at(-1).replace(/^(tender)?v1/, '');

// The protos' comments have `code`, paragraphs and lists.
const prose = (text = '') => text.split(/\n\n|\n(?= - )/).map(paragraph =>
  h('p', {}, paragraph.split('`').map((piece, i) => i % 2 ? h('code', {}, piece) : piece)));

function type(schema) {
  if (schema.$ref) return h('a', {href: `#${typeName(schema.$ref)}`}, typeName(schema.$ref));
  if (schema.items) return ['list of ', type(schema.items)];
  if (schema.additionalProperties) return ['map of ', type(schema.additionalProperties)];
  if (schema.properties?.result) return ['stream of ', type(schema.properties.result)];
  return schema.format ? `${schema.type} (${schema.format})` : schema.type ?? 'any';
}

const fieldTable = fields => fields.length > 0 && table([
  {title: 'Name', cell: field => [h('code', {}, field.name), field.in && quiet(` in ${field.in}`)]},
  {title: 'Type', cell: field => type(field.schema ?? field)},
  {title: 'Meaning', cell: field => [prose(field.description ?? field.title), field.enum && quiet(field.enum.join(', '))]},
], fields, field => field.name);

const properties = schema => Object.entries(schema.properties ?? {}).map(([name, field]) => ({...field, name}));

// A body is its message itself, with no key around it, whatever the parameter is called.
function body({schema}) {
  if (schema.format === 'binary') return h('p', {}, 'Body: raw bytes.');
  return [h('p', {}, 'Body: ', schema.$ref ? ['one ', type(schema), ', as it is,'] : 'these fields,', ' in JSON or YAML.'), fieldTable(properties(schema))];
}

function operation({method, path, operationId, summary, description, parameters = [], responses, 'x-example': example}) {
  const {schema} = responses[200];
  return h('details', {class: 'entry', id: operationId},
    h('summary', {}, h('span', {class: `method ${method}`}, method.toUpperCase()), h('code', {}, path), quiet(operationId.split('_').at(-1))),
    prose(summary), prose(description),
    example && h('pre', {class: 'example'}, example.replaceAll('http://localhost:7070', location.origin)),
    parameters.filter(parameter => parameter.in === 'body').map(body),
    fieldTable(parameters.filter(parameter => parameter.in !== 'body')),
    h('p', {}, 'Returns: ', schema.type === 'file' ? 'raw bytes' : type(schema)));
}

const definition = ([name, schema]) => h('div', {class: 'entry', id: typeName(name), tabindex: -1},
  h('h3', {}, typeName(name)), prose(schema.description ?? schema.title), schema.enum && h('p', {class: 'quiet'}, schema.enum.join(', ')), fieldTable(properties(schema)));

export function referencePage() {
  let api;
  return async () => {
    const around = api ? undefined : () => () => document.getElementById(location.hash.slice(1))?.focus();
    api ??= await get(source);
    const operations = Object.entries(api.paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, rest]) => ({...rest, method, path})));
    return {title: 'API', rest: Infinity, around, content: [
      heading('API reference', h('div', {class: 'tools'}, h('a', {class: 'button', href: source, download: 'tender.openapi.json'}, 'OpenAPI document'))),
      h('p', {class: 'quiet'}, 'Where users are authenticated, add ', h('code', {}, '-H "Authorization: Bearer TOKEN"'), ' to each example.'),
      api.tags.map(({name, description}) => card(name, null, prose(description), operations.filter(({tags}) => tags.includes(name)).map(operation))),
      card('Types', null, Object.entries(api.definitions).sort(([a], [b]) => typeName(a).localeCompare(typeName(b))).map(definition)),
    ]};
  };
}
