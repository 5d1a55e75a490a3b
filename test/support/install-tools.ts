// Installs ahead of time the programs that the tests would install on first use.
import { findCodeServer } from '../editor/harness/code-server';
import { findArgo, findKustomize } from './tools';

findCodeServer();
findArgo();
findKustomize();
