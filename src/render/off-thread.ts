// The functions that parse or print a synthesis's YAML. Each moves to a thread if there is much of it.
import { offloadedFunction } from '../threads/offload.js';
import * as file from './file.js';
import * as parse from './parse.js';

const FILE_MODULE = new URL('./file.js', import.meta.url).href;

export const generatedFile = offloadedFunction(FILE_MODULE, file.generatedFile);
export const imagesInFile = offloadedFunction(FILE_MODULE, file.imagesInFile);
export const parseOutput = offloadedFunction(new URL('./parse.js', import.meta.url).href, parse.parseOutput);
