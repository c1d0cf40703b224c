package sbom

import (
	"crypto/sha1"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spdx/tools-golang/spdx/v2/common"
	spdx "github.com/spdx/tools-golang/spdx/v2/v2_3"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// SPDXType is the predicate type that cosign calls spdxjson.
const SPDXType = "https://spdx.dev/Document"

// Subject is an RPM or an image, or a part of one.
type Subject struct {
	Name, Version, Digest string
	// PURL is its package URL, and Comment anything that the reader should know.
	PURL, Comment string
	Files         []File
	// Container is set for an image that was searched for OS packages. The oldest SBOMs lack it.
	Container bool
	// Installer is set for an RPM whose files were searched for images. The SBOMs of 716c138 and before lack it.
	Installer bool
	// System is an image's distribution, and Packages are what is installed in it.
	System   Listed
	Packages []Listed
	// Parts are the images of an index.
	Parts []Subject
}

const (
	containerPurpose = "CONTAINER"
	installPurpose   = "INSTALL"
	filePurpose      = "FILE"
	systemPurpose    = "OPERATING-SYSTEM"
	// trivy knows a distribution and a source package by these prefixes alone.
	systemPrefix = "OperatingSystem-"
	sourcePrefix = "built package from: "
)

// writer gathers a document. Each Go module is listed once, however many programs hold it.
type writer struct {
	doc     spdx.Document
	modules map[Module]common.ElementID
}

// SPDX returns an SPDX 2.3 document. Equal subjects give equal bytes.
func SPDX(s Subject, created time.Time) (json.RawMessage, error) {
	w := &writer{modules: map[Module]common.ElementID{}, doc: spdx.Document{
		SPDXVersion: spdx.Version, DataLicense: spdx.DataLicense, SPDXIdentifier: "DOCUMENT", DocumentName: s.Name,
		DocumentNamespace: "https://spdx.org/spdxdocs/" + url.PathEscape(s.Name) + "-" + store.Hex(s.Digest),
		CreationInfo:      &spdx.CreationInfo{Creators: []common.Creator{{CreatorType: "Tool", Creator: "caasrel"}}, Created: created.UTC().Format(time.RFC3339)},
	}}
	w.relate("DOCUMENT", common.TypeRelationshipDescribe, w.add(s))
	return json.Marshal(w.doc)
}

// maxAttested is the size of a document that still fits an attestation, which holds it in base64.
const maxAttested = oci.MaxDocument/4*3 - 1<<20

// ImageSPDX is SPDX for an attestation. If all the files do not fit one, it lists only the Go programs.
func ImageSPDX(s Subject, created time.Time) (json.RawMessage, error) {
	document, err := SPDX(s, created)
	if err != nil || len(document) <= maxAttested {
		return document, err
	}
	return SPDX(s.withProgramsOnly(), created)
}

// onlyPrograms is the comment on an image with too many files. It hides no package and no module.
const onlyPrograms = "Of its files, only the Go programs fit this document.\n"

func (s Subject) withProgramsOnly() Subject {
	programs := slices.DeleteFunc(slices.Clone(s.Files), func(f File) bool { return len(f.Modules) == 0 })
	if len(programs) < len(s.Files) {
		s.Files = programs
		s.Comment += onlyPrograms
	}
	s.Parts = slices.Clone(s.Parts)
	for i, part := range s.Parts {
		s.Parts[i] = part.withProgramsOnly()
	}
	return s
}

func (w *writer) relate(from common.ElementID, how string, to common.ElementID) {
	w.doc.Relationships = append(w.doc.Relationships, &spdx.Relationship{
		RefA: common.DocElementID{ElementRefID: from}, RefB: common.DocElementID{ElementRefID: to}, Relationship: how,
	})
}

func (w *writer) addPackage(name, version, purl string) *spdx.Package {
	p := &spdx.Package{
		PackageName: name, PackageVersion: version, PackageDownloadLocation: "NOASSERTION",
		PackageSPDXIdentifier:     common.ElementID("Package-" + strconv.Itoa(len(w.doc.Packages))),
		PackageExternalReferences: []*spdx.PackageExternalReference{{Category: common.CategoryPackageManager, RefType: common.TypePackageManagerPURL, Locator: purl}},
	}
	w.doc.Packages = append(w.doc.Packages, p)
	return p
}

func (w *writer) add(s Subject) common.ElementID {
	p := w.addPackage(s.Name, s.Version, s.PURL)
	p.PackageComment = s.Comment
	p.PackageChecksums = []common.Checksum{{Algorithm: common.SHA256, Value: store.Hex(s.Digest)}}
	if s.Container {
		p.PrimaryPackagePurpose = containerPurpose
	}
	if s.Installer {
		p.PrimaryPackagePurpose = installPurpose
	}
	w.addInstalled(p.PackageSPDXIdentifier, s)
	w.addFiles(p, s.Files)
	for _, part := range s.Parts {
		w.relate(p.PackageSPDXIdentifier, common.TypeRelationshipContains, w.add(part))
	}
	return p.PackageSPDXIdentifier
}

func (w *writer) addFiles(p *spdx.Package, files []File) {
	var sums, unsummed []string
	for _, f := range files {
		var id common.ElementID
		if f.SHA1 == "" {
			id = w.addLargeFile(f)
			unsummed = append(unsummed, "."+f.Path)
		} else {
			id = w.addFile(f)
			sums = append(sums, f.SHA1)
		}
		w.relate(p.PackageSPDXIdentifier, common.TypeRelationshipContains, id)
		for _, m := range f.Modules {
			if w.modules[m] == "" {
				w.modules[m] = w.addPackage(m.Path, m.Version, m.purl()).PackageSPDXIdentifier
			}
			w.relate(id, common.TypeRelationshipContains, w.modules[m])
		}
		for _, image := range f.Images {
			w.relate(id, common.TypeRelationshipContains, w.add(image))
		}
	}
	p.FilesAnalyzed = len(sums) > 0
	if !p.FilesAnalyzed {
		return
	}
	// SPDX defines the verification code as the SHA-1 of the files' sorted SHA-1s.
	slices.Sort(sums)
	code := sha1.Sum([]byte(strings.Join(sums, "")))
	p.PackageVerificationCode = &common.PackageVerificationCode{Value: hex.EncodeToString(code[:]), ExcludedFiles: unsummed}
}

func (w *writer) addFile(f File) common.ElementID {
	id := common.ElementID("File-" + strconv.Itoa(len(w.doc.Files)))
	w.doc.Files = append(w.doc.Files, &spdx.File{
		FileName: "." + f.Path, FileSPDXIdentifier: id, FileCopyrightText: "NOASSERTION",
		Checksums: []common.Checksum{{Algorithm: common.SHA1, Value: f.SHA1}, {Algorithm: common.SHA256, Value: store.Hex(f.Digest)}},
	})
	return id
}

// addLargeFile lists a file as a package of one file. Unlike a file, that needs no SHA-1.
func (w *writer) addLargeFile(f File) common.ElementID {
	id := common.ElementID("Package-" + strconv.Itoa(len(w.doc.Packages)))
	w.doc.Packages = append(w.doc.Packages, &spdx.Package{
		PackageName: "." + f.Path, PackageFileName: "." + f.Path, PackageDownloadLocation: "NOASSERTION",
		PackageSPDXIdentifier: id, PrimaryPackagePurpose: filePurpose,
		PackageChecksums: []common.Checksum{{Algorithm: common.SHA256, Value: store.Hex(f.Digest)}},
	})
	return id
}

// addInstalled adds an image's distribution, which contains its packages.
func (w *writer) addInstalled(parent common.ElementID, s Subject) {
	if s.System.Name != "" {
		id := common.ElementID(systemPrefix + strconv.Itoa(len(w.doc.Packages)))
		w.doc.Packages = append(w.doc.Packages, &spdx.Package{
			PackageName: s.System.Name, PackageVersion: s.System.Version, PackageDownloadLocation: "NOASSERTION",
			PackageSPDXIdentifier: id, PrimaryPackagePurpose: systemPurpose,
		})
		w.relate(parent, common.TypeRelationshipContains, id)
		parent = id
	}
	for _, installed := range s.Packages {
		p := w.addPackage(installed.Name, installed.Version, installed.PURL)
		p.PackageSourceInfo = sourcePrefix + installed.Source
		w.relate(parent, common.TypeRelationshipContains, p.PackageSPDXIdentifier)
	}
}
