package main

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/common"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/handler"
)

// kmsPlugin is sigstore-kms-standin. It keeps its keys in $STANDIN_DIR, makes
// each on first use, and misbehaves as the key's name says.
func kmsPlugin() {
	response, err := answerAsKMS()
	if err != nil {
		response = &common.PluginResp{ErrorMessage: err.Error()}
	}
	if handler.WriteResponse(os.Stdout, response) != nil {
		os.Exit(1)
	}
}

func answerAsKMS() (*common.PluginResp, error) {
	args, err := handler.GetPluginArgs(os.Args)
	if err != nil {
		return nil, err
	}
	name := args.InitOptions.KeyResourceID
	key, err := standInKey(name)
	switch {
	case err != nil:
		return nil, err
	case name == "hangs":
		time.Sleep(time.Minute)
		return nil, errors.New("nobody ended the wait")
	case name == "mute":
		return &common.PluginResp{}, nil
	case args.MethodName == common.PublicKeyMethodName:
		pem, err := cryptoutils.MarshalPublicKeyToPEM(key.Public())
		return &common.PluginResp{PublicKey: &common.PublicKeyResp{PublicKeyPEM: pem}}, err
	case name == "locked":
		return nil, errors.New("the PIN " + os.Getenv("STANDIN_PIN") + " is wrong")
	}
	sig, err := key.Sign(rand.Reader, *args.SignMessage.SignOptions.MessageOptions.Digest, crypto.SHA256)
	return &common.PluginResp{SignMessage: &common.SignMessageResp{Signature: sig}}, err
}

func standInKey(name string) (key crypto.Signer, err error) {
	path := filepath.Join(os.Getenv("STANDIN_DIR"), name)
	if pem, err := os.ReadFile(path); err == nil {
		stored, err := cryptoutils.UnmarshalPEMToPrivateKey(pem, nil)
		key, _ = stored.(crypto.Signer)
		return key, err
	}
	if strings.HasPrefix(name, "rsa") {
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if err != nil {
		return nil, err
	}
	pem, err := cryptoutils.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return key, os.WriteFile(path, pem, 0o600)
}
