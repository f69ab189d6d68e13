export { makeCertificate, type Certificate } from '../../src/harness/certificate.js';
